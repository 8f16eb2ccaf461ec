"""What the operating system gave a run: restored in a replay, or else named."""

import json
import os
import shutil
import sys

import pytest
from support.clones import TRUST, another_user, push, push_to_new_remote
from support.engine import import_image
from support.matrices import matrix, ran, with_matrix
from support.searches import causes, job_of, why

ONE_CPU = ("taskset", "--cpu-list", str(min(os.sched_getaffinity(0))))
FEW_FILES = ("prlimit", "--nofile=200:300", "--stack=4194304:")
ASK = "echo error: $(ulimit -Sn) $(ulimit -Hn) $(ulimit -s) $(umask) $(nproc)"
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


def under(project, launcher):
    other = project.at(project.root)
    other.launcher = launcher
    return other


def edited(project, record, **changes):
    """The record of a run on another machine."""
    project.write({"../edited.json": json.dumps(record | changes | {"id": "edited"})})
    return "../edited.json"


@needs_two_cpus
def test_cpus_and_limits_are_recorded_and_restored(ci, laptop):
    push(ci.jobs(j=[f"{ASK}; exit 1"]), {})
    result = under(ci, (*ONE_CPU, *FEW_FILES)).tfci("run", "--json", "j")
    process = result.json["process"]
    assert (process["cpus"], process["limits"]["nofile"], process["umask"]) == (1, "200:300", 0o022)
    assert process["is_root"] == (os.geteuid() == 0)
    assert ci.log().endswith(" 200 300 4096 0022 1\n")
    for source in (result.word, ci.export(ci.root.with_name("run.zip"))):
        replay = laptop.repro(source, *TRUST)
        assert (replay["verdict"], replay["differences"]) == ("same", [])


@needs_two_cpus
def test_fewer_cpus_than_the_run_had_are_named(ci):
    ci.run("--", "bash", "-c", "(($(nproc) > 1))")
    replay = under(ci, ONE_CPU).repro("last")
    assert replay["verdict"] == "different"
    assert {"usable CPUs", "the checkout's path"} <= {
        each["name"] for each in replay["differences"]
    }


@needs_two_cpus
@pytest.mark.parametrize(
    ("condition", "launcher", "name"),
    [
        ("(($(nproc) == 1))", (*ONE_CPU, *FEW_FILES), "usable CPUs"),
        ("(($(ulimit -n) < 250))", (*ONE_CPU, *FEW_FILES), "ulimit -n (nofile)"),
    ],
)
def test_why_finds_the_cpus_or_a_limit(ci, condition, launcher, name):
    job_of(ci, condition).commit()
    good, bad = ci.run("check")["id"], under(ci, launcher).run("check", code=1)["id"]
    assert causes(why(ci, good, bad)) == [("limit", name)]


def test_a_pass_is_not_resumed_under_other_limits(project):
    with_matrix(project, {"j": "true"}, axes={}).commit()
    matrix(project)
    assert len(ran(matrix(under(project, FEW_FILES), "--resume"))) == 1


def test_root_the_cpu_model_and_the_day_are_named(ci, tmp_path):
    job_of(ci, f"[[ -e {tmp_path}/elsewhere ]]").commit()
    good = ci.run("check")
    (tmp_path / "elsewhere").touch()
    bad = ci.run("check", code=1)
    (tmp_path / "elsewhere").unlink()
    source = edited(
        ci,
        bad,
        process=bad["process"] | {"is_root": not bad["process"]["is_root"]},
        machine=bad["machine"] | {"cpu_model": "Another"},
        started="2020-01-01T00:00:00.000Z",
    )
    wanted = {"user", "CPU model", "the day on the clock"}
    replay = ci.repro(source, *TRUST, code=0)
    assert wanted <= {each["name"] for each in replay["differences"]}
    assert "ran as root" in replay["likely_reasons"][0]
    report = why(ci, good["id"], source, *TRUST, "--repeat=1", code=1)
    assert wanted <= {each["name"] for each in report["machines"]}


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda root: (root / "local.cfg").touch(), "files that git ignores"),
        (lambda root: (root / "local.cfg/inner").mkdir(parents=True), "empty folders"),
    ],
)
def test_what_the_record_cannot_hold_is_named_if_the_replay_differs(ci, make, reason):
    ci.write({".gitignore": "*.cfg\n", "other.cfg": ""}).commit()
    make(ci.root)
    record = ci.run("--", "ls", "local.cfg")
    assert "build_output" not in record["extras"]["ignored"]
    result = ci.tfci("repro", "last")
    assert any(reason in line and line.endswith(": local.cfg.") for line in result.out.splitlines())
    assert ci.run("--", "true") and ci.repro("last", code=0)["likely_reasons"] == []


def test_a_warm_home_is_named_and_fresh_starts_without_it(anywhere):
    project = push_to_new_remote(anywhere.jobs(j=["[[ ! -e ~/state ]] && touch ~/state"]))
    good, bad = project.run("j"), project.run("j", code=1)
    assert (good["extras"]["home"], bad["extras"]["home"]) == ([], ["state"])
    assert "warm HOME" in project.repro("last", code=0)["likely_reasons"][0]
    report = why(project, good["id"], bad["id"], "--repeat=1", code=1)
    assert "BAD started with a warm HOME" in report["likely_reasons"][0]
    fresh = project.run("--fresh", "j")
    assert (fresh["fresh"], fresh["sandbox"]["reused"], fresh["extras"]["home"]) == (
        True,
        False,
        [],
    )


def test_fresh_goes_without_ignored_files_and_leaves_them_alone(anywhere):
    project = anywhere.write({".gitignore": "made\n"})
    project.jobs(j=["[[ ! -e made && -e new ]]; touch made"]).commit()
    project.write({"new": ""}).run("j")
    project.run("j", code=1)
    for _ in range(2):
        result = project.tfci("run", "--fresh", "j")
        assert result.code == 0 and "in a copy of the checkout, without made" in result.err
    assert (project.root / "made").exists()


def test_a_longer_path_on_the_host_is_named(project):
    name = "s" * (105 - len(str(project.root)))
    bind = f"import os, socket; socket.socket(socket.AF_UNIX).bind(os.getcwd() + '/{name}')"
    push_to_new_remote(project.write({".gitignore": "s*\n"})).run("--", sys.executable, "-c", bind)
    assert "the checkout's path has" in project.repro("last")["likely_reasons"][0]


def test_in_docker_a_replay_has_the_originals_path_cpus_and_limits(ci_in_docker, engine, tmp_path):
    ci = ci_in_docker
    programs = ["bash", "sleep", "touch", "nproc", "git", "grep"]
    ci.env["TFCI_DOCKER_IMAGE"] = import_image(engine, "tfci-test:with-git", programs)
    ci.write({"ci/envs/paths": "TFCI_DATA=$TFCI_GIT_DIR/data\n"})
    ask = "echo $PWD $TFCI_GIT_DIR $TFCI_DATA $(git describe --always) $(nproc) $(ulimit -n)"
    push(ci.jobs(j=[f"{ask} >$TFCI_OUTPUT_DIR/a; touch written; ! touch .git/written"]), {})
    record = ci.run("-e", "paths", "j")
    (ci.root / "written").unlink()
    laptop = another_user(ci, tmp_path / "other")
    assert laptop.repro(ci.export(tmp_path / "run.zip"), "--yes", code=0)["verdict"] == "same"
    assert not (ci.root / "written").exists()

    def seen(**process):
        source = edited(laptop, record, process=record["process"] | process)
        replay = laptop.repro(source, "--yes", code=0)
        return (laptop.run_folder(replay) / "artifacts/a").read_text().split()

    assert seen(cpus=1, limits={"nofile": "200:300"})[-2:] == ["1", "200"]
    for unsafe in (
        "/",
        "/usr/bin",
        "/etc/a",
        "/a/../etc",
        "relative",
        laptop.env["XDG_CACHE_HOME"],
    ):
        assert "/tfci/clones/" in seen(path=unsafe)[0]
    mount = f"TFCI_DOCKER_ARGS=--volume={engine.address.removeprefix('unix://')}:/engine.sock"
    with_socket = ci.repro(record["id"], "--set", mount, code=0)
    assert "/tfci/clones/" in with_socket["process"]["path"]


def test_a_program_that_the_host_lent_is_named(ci_in_docker):
    ci = ci_in_docker
    assert shutil.which("uname")
    push(ci.jobs(j=["uname"]), {})
    good = ci.run("j", TFCI_DOCKER_ENABLE="0")["id"]
    assert "steps can borrow this machine's /" in ci.tfci("run", "j").err
    report = why(ci, good, "last")
    assert [kind for kind, _ in causes(report)] == ["image"]
    replay = ci.repro(good, "--set", "TFCI_DOCKER_ENABLE=1")
    for reasons in (report["likely_reasons"], replay["likely_reasons"]):
        assert "could not find uname" in reasons[0]
    assert "host, where a step can also use" in reasons[0]
