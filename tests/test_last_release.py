"""What the last release stored opens whole, and works, with the current code."""

import json
import os
import subprocess

import pytest
from support.clones import TRUST, another_user, contents, push_to_new_remote
from support.dashboards import build, runs_in, site_of
from support.documents import restricted_to
from support.matrices import BUILD, DAY, VERSION, matrix, wheel_name, with_release
from support.project import REPOSITORY

RELEASED = "3a2fa3e"
TWO_CELLS = {"axes": {"python": ["old", "new"], "platform": ["cpu"]}}

pytestmark = pytest.mark.released


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """That commit's own launcher installs it, with the requirements that it pinned."""
    archive = subprocess.run(["git", "archive", RELEASED], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone lacks commit {RELEASED}. `git fetch --unshallow` gets it")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    subprocess.run([folder / "ci/tfci", "--version"], cwd=folder, check=True)
    return [os.fspath(folder / ".venv/bin/python"), "-I", "-m", "tfci"]


@pytest.fixture
def old(program, project):
    def run(*arguments, code=0, **env):
        result = project.tfci(*map(str, arguments), "--json", program=program, **env)
        assert result.code == code, result.err
        return result.json

    return run


def test_records_bundles_and_repro_lines(old, ci, tmp_path):
    ci.write({"unpushed": ""}).commit()
    record = old("run", "check", code=1)
    ci.write({"untracked": ""})
    dirty = old("run", "check", code=1, TFCI_NOTE="1")
    assert "changed_during_run" not in record  # which shows that the old code ran
    old("export", dirty["id"], "-o", tmp_path / "run.zip")
    line = (ci.root / "build_output/script.log").read_text().split()[-1]

    assert [run["id"] for run in ci.tfci("runs", "--json").json] == [dirty["id"], record["id"]]
    assert restricted_to(record, ci.tfci("show", "--json", record["id"]).json) == record
    names = {d["name"] for d in ci.tfci("diff", "--json", record["id"], "last").json["differences"]}
    assert names == {"files", "TFCI_NOTE"}
    assert ci.repro(record["id"])["verdict"] == ci.repro(line, *TRUST)["verdict"] == "same"
    laptop = another_user(ci, tmp_path / "laptop")
    for bundle in (tmp_path / "run.zip", ci.export(tmp_path / "again.zip", dirty["id"])):
        replay = laptop.repro(bundle, *TRUST)
        assert (replay["verdict"], replay["source"]["tree"]) == ("same", dirty["source"]["tree"])


def test_a_lock(old, project, channel):
    project.env |= {"TFCI_TOOLS": "hello", "TFCI_TOOLS_CHANNEL": channel.url}
    old("lock")
    before = contents(project.root / "ci")
    channel.add("hello", "2")
    assert project.output_of("hello-tool").startswith("hello 1 in ")
    assert project.tfci("lock").code == 0
    assert contents(project.root / "ci") == before


def test_staging_is_completed_and_published(old, project):
    with_release(project, f"[[ $PY == old || -e ../fixed ]]; {BUILD}", **TWO_CELLS)
    first = old("matrix", "m", "--date", DAY, code=1)["runs"][0]
    assert project.tfci("publish").refused(1, "wheel-new-cpu", "has the status failed")
    matrix(project.write({"../fixed": ""}), "--only=new", "--no-publish")
    published = project.tfci("publish", "--json").json["files"]
    assert [each["name"] for each in published] == [wheel_name("old_cpu"), wheel_name("new_cpu")]
    assert list(project.root.glob(f"build_output/published/*/*/records/{first['id']}.zip"))
    assert "its refs are not recorded" in project.tfci("matrix", "m", "--resume", "--dry-run").err


def test_a_published_release_stays_as_it_is_and_verifies(old, project):
    push_to_new_remote(with_release(project, **TWO_CELLS))
    old("matrix", "m", "--date", DAY)
    channel = project.root / "build_output/published/nightly"
    before = contents(channel / VERSION)
    again = project.tfci("publish", "--json").json
    assert [each["was_there"] for each in again["files"]] == [True, True]
    record = next(channel.glob("*/records/*.zip"))
    assert project.tfci("verify", "--json", str(record), *TRUST).json["reproducible"]
    project.commit("A fix")
    assert project.tfci("matrix", "m", "--date", DAY).refused(1, "already published")
    assert matrix(project, "--date", DAY, "--respin=1")["published"]["latest"] == f"{VERSION}+1"
    assert contents(channel / VERSION) == before

    name = f"{VERSION}/{wheel_name('old_cpu')}.intoto.json"
    theirs, ours = (
        json.loads((channel / each).read_text())["predicate"]["buildDefinition"]
        for each in (name, name.replace(VERSION, f"{VERSION}+1"))
    )
    for part in ("externalParameters", "internalParameters"):
        assert theirs[part].keys() <= ours[part].keys()


def test_a_site_keeps_its_runs_and_takes_more(old, ci, tmp_path):
    first = old("run", "check", code=1)
    old("dashboard", "-o", site_of(ci))
    assert ci.tfci("clean", "--records").code == 0
    second = ci.run("check", code=1)
    document = build(ci)
    assert (document["skipped"], document["failures"][0]["first_run"]) == ([], first["id"])
    assert runs_in(ci) == {first["id"], second["id"]}
    laptop = another_user(ci, tmp_path / "laptop")
    assert laptop.repro(site_of(ci) / f"runs/{first['id']}.zip", *TRUST)["verdict"] == "same"
