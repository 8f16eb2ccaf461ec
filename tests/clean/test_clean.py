"""`tfci clean` keeps within its bounds, and leaves what is in use."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from support.matrices import ONE_CELL, matrix, ran, with_release
from support.project import WAIT_FOR_GO, finish, wait_until

MEGABYTE = "head -c 1M /dev/urandom"


def clean(project, *arguments):
    result = project.tfci("clean", "--json", *arguments)
    assert result.code == 0, result.err
    return result.json


def ids(project):
    return [run["id"] for run in project.tfci("runs", "--json").json]


def cache_of(project):
    return Path(project.env["XDG_CACHE_HOME"], "tfci")


def age(folder, days):
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (time.time() - days * 86400,) * 2, follow_symlinks=False)


def test_a_size_bound_keeps_the_newest_records_with_the_changes_that_they_need(project):
    project.commit()
    records = []
    for _ in range(4):
        project.write({"change": os.urandom(1 << 20)})
        records.append(project.run("--", "bash", "-c", f"{MEGABYTE} >$TFCI_OUTPUT_DIR/a"))
    assert clean(project, "--max-size=0")["size"] == 0
    assert len(ids(project)) == 4
    planned = clean(project, "--records", "--max-size=4.5M", "--dry-run")
    assert clean(project, "--records", "--max-size=4.5M") == planned | {"dry_run": False}
    assert ids(project) == [records[3]["id"], records[2]["id"]]
    on_disk = int(subprocess.check_output(["du", "-sB1", project.state]).split()[0])
    assert planned["size"] <= on_disk <= 4.5 * 2**20
    assert project.repro(records[2]["id"], code=0)["source"]["tree"] == records[2]["source"]["tree"]


def test_what_was_used_last_stays_and_a_toolchain_in_use_stays_too(locked, channel):
    locked.tfci("lock", TFCI_TOOLS="helper")
    locked.commit()
    hello, helper = (
        Path(locked.output_of("echo -n $TFCI_TOOLS_DIR", TFCI_TOOLS=name))
        for name in ("hello", "helper")
    )
    locked.repro("last", code=0)
    age(cache_of(locked), days=10)
    locked.run("--", "hello-tool")
    assert clean(locked, "--days=11")["removed"] == []
    clean(locked, "--days=9")
    assert (hello.exists(), helper.exists()) == (True, False)
    assert list(cache_of(locked).glob("clones/*/.git")) == []

    locked.run("--", "true", TFCI_TOOLS="helper")
    live = locked.jobs(j=[f"touch up; {WAIT_FOR_GO}; hello-tool"]).start("run", "j")
    wait_until((locked.root / "up").exists)
    assert str(hello) in clean(locked, "--max-size=0", "--records")["in_use"]
    assert (hello.exists(), helper.exists()) == (True, False)
    (locked.root / "go").touch()
    assert finish(live).code == 0
    assert clean(locked, "--max-size=0", "--records")["size"] == 0


def test_a_replay_keeps_its_clone_and_the_records(ci, tmp_path):
    ci.jobs(j=[f"cd {tmp_path}; touch up; {WAIT_FOR_GO}; test -e $TFCI_GIT_DIR/check.sh"])
    (tmp_path / "go").touch()
    original = ci.run("j")
    for name in ("go", "up"):
        (tmp_path / name).unlink()
    replay = ci.start("repro", "--json", "last")
    wait_until((tmp_path / "up").exists)
    clean(ci, "--caches", "--records")
    (tmp_path / "go").touch()
    assert finish(replay).json["verdict"] == "same"
    assert original["id"] in ids(ci)


def test_what_a_step_wrote_into_its_container_counts(engine, in_docker):
    in_docker.run("--", "bash", "-c", f"{MEGABYTE} >/tmp/a")
    assert clean(in_docker, "--max-size=2M")["removed"] == []
    (removed,) = clean(in_docker, "--max-size=900K")["removed"]
    assert removed.startswith("container sandbox")
    assert in_docker.run("--", "env")["sandbox"]["reused"] is False


def test_the_records_of_a_checkout_that_is_gone_go_with_all_checkouts(project, tmp_path):
    other = project.at(tmp_path / "other").write({"ci/jobs.yaml": ""})
    other.run("--", "true")
    clean(project, "--records")
    assert len(ids(other)) == 1
    clean(project, "--records", "--all-checkouts")
    assert ids(other) == []


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("--max-size=20", "such as 20G"),
        ("--max-size=big", "not a size"),
        ("--all-checkouts", "--records"),
    ],
)
def test_an_unclear_request_removes_nothing(project, option, expected):
    assert project.tfci("clean", option).refused(2, expected)


def test_staging_is_pruned_by_whole_commits_and_only_when_asked(project, tmp_path):
    old = with_release(project, **ONE_CELL).git("rev-parse", "HEAD")
    matrix(project, "--no-publish")
    new = project.commit()
    matrix(project, "--no-publish")
    staging = project.root / "build_output/staging"
    project.write({f"{staging}/{'a' * 40}/notes": "not tfci's"})
    for name in (old, "a" * 40):
        age(staging / name, days=10)
    clean(project, "--days=9", "--records")
    assert clean(project, "--days=9", "--staging", "--dry-run")["removed"] == [str(staging / old)]
    clean(project, "--days=9", "--staging")
    assert {path.name for path in staging.iterdir()} == {new, "a" * 40}
    assert ran(matrix(project, "--resume")) == []
    clean(project, "--staging", str(staging))
    assert [path.name for path in staging.iterdir()] == ["a" * 40]
    assert project.tfci("clean", "--staging=s3://a/b").refused(2, "lifecycle rule")
    assert project.tfci("clean", "--staging", str(tmp_path / "typo")).refused(2, "not a folder")


def test_the_staging_of_a_running_matrix_stays(project):
    wait = {"run": f"touch up; {WAIT_FOR_GO}", "artifacts": []}
    commit = with_release(project, jobs={"wait": wait}, **ONE_CELL).git("rev-parse", "HEAD")
    live = project.start("matrix", "m", "--json")
    wait_until((project.root / "up").exists)
    in_use = clean(project, "--staging")["in_use"]
    (project.root / "go").touch()
    assert str(project.root / "build_output/staging" / commit) in in_use
    assert len(finish(live).json["published"]["files"]) == 1
