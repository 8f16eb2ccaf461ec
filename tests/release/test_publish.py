"""A release as one unit, published to a folder."""

import hashlib
import json
from datetime import datetime, timezone

import pytest
from support.archives import members
from support.clones import TRUST, another_user, contents, push_to_new_remote
from support.matrices import (
    BUILD,
    DAY,
    KINDS,
    ONE_CELL,
    VERSION,
    installed_version,
    matrix,
    ran,
    wheel_name,
    with_release,
)
from support.project import files_containing

ON_THE_DAY = ("--date", DAY, "-j2")


def channel(project, name="nightly"):
    return project.root / "build_output/published" / name


def test_a_nightly_goes_to_a_folder_that_pip_can_use(project, tmp_path):
    commit = with_release(project).git("rev-parse", "HEAD")
    document = matrix(project, *ON_THE_DAY)
    folder = channel(project) / VERSION
    assert (channel(project) / "latest").read_text() == f"{VERSION}\n"
    assert sorted(path.name for path in folder.glob("*.whl")) == sorted(map(wheel_name, KINDS))
    assert project.git("status", "--porcelain") == ""
    links = ("--no-index", f"--find-links={channel(project)}")
    assert installed_version("toy_new_cuda", tmp_path / "site", *links) == VERSION

    for kind, run in zip(KINDS, document["runs"], strict=True):
        statement = json.loads((folder / f"{wheel_name(kind)}.intoto.json").read_text())
        digest = hashlib.sha256((folder / wheel_name(kind)).read_bytes()).hexdigest()
        assert statement["subject"] == [{"name": wheel_name(kind), "digest": {"sha256": digest}}]
        assert statement["_type"] == "https://in-toto.io/Statement/v1"
        assert statement["predicateType"] == "https://slsa.dev/provenance/v1"
        definition, details = statement["predicate"].values()
        assert definition["resolvedDependencies"][0]["digest"]["gitCommit"] == commit
        record = folder / details["byproducts"][0]["uri"]
        assert project.tfci("show", "--json", str(record)).json == run


def test_cells_on_both_sides_of_midnight_and_a_later_replay_have_one_version(project, tmp_path):
    push_to_new_remote(with_release(project))
    other, staging = another_user(project, tmp_path / "other"), f"--staging={tmp_path}/staging"
    runs = matrix(project, "--shard=1/2", staging, "--date", DAY)["runs"]
    assert project.tfci("publish", staging).refused(
        1, "wheel-old-cuda: the staging folder has no run of it"
    )
    runs += matrix(other, "--shard=2/2", staging)["runs"]
    runs += [other.repro(project.tfci("show").word, *TRUST, code=0)]
    runs += [other.run("wheel", "-e", "old,cpu,nightly_upload", staging)]
    assert datetime.now(timezone.utc).date().isoformat() != DAY
    assert {(run["date"], run["release"]["version"]) for run in runs} == {(DAY, VERSION)}
    assert runs[4]["artifacts"] == runs[1]["artifacts"]
    assert other.tfci("publish", "--json", staging).json["latest"] == VERSION


@pytest.mark.parametrize(
    ("instead", "why"),
    [
        ("false", "has the status failed"),
        ("true", "made no file that matches '*.whl'"),
        (f"TFCI_RELEASE_VERSION=1.2.0 {BUILD}", f"is not of version {VERSION}"),
    ],
)
def test_one_wheel_of_four_is_missing_so_nothing_is_published(project, instead, why):
    run = f"if [[ $PY-$DEVICE == new-cpu && ! -e ../fixed ]]; then {instead}; else {BUILD}; fi"
    assert matrix(with_release(project, run), *ON_THE_DAY, code=1)["published"] is None
    assert project.tfci("publish").refused(1, "wheel-new-cpu: ", why, "--resume")
    assert not channel(project).exists()
    document = matrix(project.write({"../fixed": ""}), "--resume")
    assert (ran(document), len(document["published"]["files"])) == (["wheel-new-cpu"], 4)


def test_a_staged_file_that_is_lost_or_changed_is_not_published(project):
    matrix(with_release(project, **ONE_CELL), "--no-publish")
    (staged,) = project.root.glob("build_output/staging/**/*.whl")
    staged.write_text("other")
    assert project.tfci("publish").refused(1, hashlib.sha256(b"other").hexdigest())
    staged.unlink()
    assert project.tfci("publish").refused(1, "a staged file is missing")
    assert not channel(project).exists()


def test_optional_cells_and_a_part_of_the_matrix(project):
    with_release(project, f"{BUILD}; [[ $PY-$DEVICE != old-cuda ]]", optional=[{"python": "old"}])
    assert matrix(project, "--only=old", *ON_THE_DAY)["published"] is None
    assert project.tfci("publish", "--only=old", "--dry-run").code == 0
    assert not channel(project).exists()
    published = matrix(project, "--only=old", "--resume", "--partial")["published"]
    assert [each["name"] for each in published["files"]] == [wheel_name("old_cpu")]
    assert list(published["left_out"]) == ["wheel-old-cuda"]
    late = matrix(project, "--only=new", code=1)["error"]["message"]
    assert f"{VERSION} is already published, and without toy_new_cpu" in late


def test_a_rerun_changes_nothing_and_a_fix_needs_a_respin(project, tmp_path):
    matrix(with_release(project, **ONE_CELL), *ON_THE_DAY)
    before = contents(channel(project))
    assert [each["was_there"] for each in matrix(project)["published"]["files"]] == [True]
    clash = matrix(project, code=1, TFCI_NOTE="other bytes")
    assert clash["runs"][0]["artifacts"][0]["sha256"] in clash["error"]["message"]
    project.commit("A fix")
    assert project.tfci("matrix", "m", *ON_THE_DAY).refused(1, "already published", "--respin")
    assert contents(channel(project)) == before

    assert matrix(project, *ON_THE_DAY, "--respin=1")["published"]["latest"] == f"{VERSION}+1"
    assert matrix(project)["version"] == f"{VERSION}+1"
    links = [f"--find-links={path}" for path in channel(project).glob("1.*")]
    assert installed_version("toy_old_cpu", tmp_path / "site", "--no-index", *links).endswith("+1")
    assert matrix(project, "--date=2026-02-01")["published"]["latest"] == "1.2.0.dev20260201"
    assert matrix(project, "--date=2026-01-01")["published"]["latest"] == "1.2.0.dev20260201"


def test_a_single_run_stages_and_a_project_without_a_matrix_publishes_it(project):
    with_release(project, envs=[])
    for envs in ("old,cpu", "new,cpu"):
        result = project.tfci("run", "wheel", TFCI=f"{envs},versions_upload")
        assert (result.code, "notice: the run is staged in " in result.err) == (0, True)
    assert not channel(project, "versions").exists()
    assert project.tfci("publish").refused(2, "is a release", "nightly_upload")
    published = project.tfci("publish", "--json", TFCI="versions_upload").json
    assert (published["latest"], len(published["files"])) == ("1.2.0", 2)
    assert project.tfci("run", "wheel", "--respin=1", TFCI="versions_upload").refused(2, "nightl")


def test_no_upload_builds_the_same_and_publishes_nothing(project, tmp_path):
    with_release(project, **ONE_CELL).env["TFCI_ARTIFACT_STAGING_GCS_URI"] = str(
        tmp_path / "staging"
    )
    document = matrix(project, *ON_THE_DAY, "-e", "no_upload")
    assert document["runs"][0]["artifacts"][0]["name"] == wheel_name("old_cpu")
    assert project.tfci("publish", "-e", "no_upload").refused(1, "was not for publishing")
    assert (channel(project).exists(), (tmp_path / "staging").exists()) == (False, False)


def test_credentials_and_private_files_reach_neither_a_step_nor_the_release(project):
    jobs = {"wheel": {"run": f"env; {BUILD}", "pass_env": ["*"]}}
    with_release(project, jobs=jobs, **ONE_CELL).write({"notes.txt": "private"})
    project.write({"ci/envs/cpu": "DEVICE=cpu\nTWINE_USERNAME=from-an-env\n"})
    login = {"AWS_ACCESS_KEY_ID": "from-the-caller", "TFCI_ARTIFACT_FINAL_PYPI_ARGS": "-p from-us"}
    result = project.tfci("matrix", "m", *ON_THE_DAY, **login)
    assert result.code == 0, result.err
    assert "AWS_ACCESS_KEY_ID is for the upload" in result.err
    assert "has uncommitted changes, as to ci/envs/cpu" in result.err
    (record,) = channel(project).glob("*/records/*.zip")
    assert members(record).keys() == {"bundle.json", "record.json", "script.log"}
    assert b"DEVICE=cpu" in members(record)["script.log"]
    for text in ("from-an-env", "from-the-caller", "from-us"):
        assert text.encode() not in b"".join(members(record).values())
        assert files_containing(text, project.root / "build_output") == []


def test_cells_that_clash_are_not_one_release(project):
    jobs = {"wheel": "echo $DEVICE > $TFCI_OUTPUT_DIR/notes"}
    document = matrix(with_release(project, jobs=jobs), "--only=old", "--partial", code=1)
    assert "made different files named notes" in document["error"]["message"]
    matrix(project.write({"build.py": "# edited"}), "--only=old,cuda")
    assert project.tfci("publish", "--only=old").refused(1, "built from different code")
    project.write({"ci/envs/cuda": "TFCI_BASE_VERSION=2\n"})
    assert project.tfci("matrix", "m").refused(2, "differ in TFCI_BASE_VERSION")


@pytest.mark.parametrize(
    ("files", "env", "complaint"),
    [
        ({"VERSION": "version = 1"}, {}, "VERSION does not hold just a version"),
        ({}, {"TFCI_ARTIFACT_FINAL_GCS_URI": "ftp://host/x"}, "cannot use ftp://"),
        ({}, {"TFCI_ARTIFACT_FINAL_GCS_URI": "gs://bucket/x"}, "`gs` extra"),
        ({}, {"TFCI_ARTIFACT_FINAL_PYPI_ARGS": "-r x --bad"}, "unrecognized arguments: --bad"),
        ({}, {"TWINE_REPOSITORY": "nowhere"}, "Missing 'nowhere' section"),
    ],
)
def test_a_bad_release_is_refused_before_any_cell_runs(project, files, env, complaint):
    assert with_release(project).write(files).tfci("matrix", "m", **env).refused(2, complaint)
    assert project.tfci("runs", "--json").json == []


def test_a_version_file_from_windows_gives_the_same_version(project):
    with_release(project).write({"VERSION": b"\xef\xbb\xbf1.2.0 \r\n"})
    assert matrix(project, "--dry-run", "--date=20260131")["version"] == VERSION
