"""What is published is whole, is the newest run, and has one publisher."""

import json

import pytest
from support.clones import another_user, contents, push_to_new_remote
from support.matrices import BUILD, DAY, ONE_CELL, VERSION, matrix, with_release
from support.project import finish


@pytest.mark.parametrize(
    "instead",
    ["ln -s $PWD/VERSION notes.txt", "ln -s missing notes.txt", "mkdir notes.txt", "mkfifo a.txt"],
)
def test_a_glob_that_matches_no_real_file_is_refused(project, instead):
    run = f"{BUILD}; top=$PWD; cd $TFCI_OUTPUT_DIR; {instead.replace('$PWD', '$top')}"
    jobs = {"wheel": {"run": run, "artifacts": ["*.whl", "*.txt"]}}
    assert matrix(with_release(project, jobs=jobs, **ONE_CELL), code=1)["published"] is None
    assert project.tfci("publish").refused(1, "made no file that matches '*.txt'")
    assert not (project.root / "build_output/published").exists()


def test_a_run_with_100000_failed_cases_stages_and_hides_the_pass_before_it(project, tmp_path):
    cases = "<testcase name='%s'><failure>wrong</failure></testcase>"
    report = f'echo "<testsuite>$(printf "{cases}" {{1..100000}})</testsuite>"'
    run = f"{BUILD}; if [[ -e ../broken ]]; then {report} >$TFCI_OUTPUT_DIR/j.xml; exit 1; fi"
    jobs = {"wheel": {"run": run, "artifacts": ["*.whl"], "reports": ["*.xml"]}}
    matrix(with_release(project, jobs=jobs, **ONE_CELL), "--no-publish")
    result = project.write({"../broken": ""}).tfci("matrix", "m")
    assert (result.code, "not staged" in result.err) == (1, False)
    assert project.tfci("publish").refused(1, "has the status failed")
    shown = project.tfci("show", "--json", project.export(tmp_path / "run.zip")).json
    assert [test["status"] for test in shown["tests"]] == ["failed"] * 100_000


def test_a_run_that_was_killed_hides_the_pass_before_it(project):
    run = f"{BUILD}; [[ ! -e ../broken ]] || kill -KILL $(<../broken)"
    matrix(with_release(project, run, **ONE_CELL), "--no-publish")
    project.launcher = ("bash", "-c", 'echo $$ >../broken; exec "$@"', "-")
    assert project.tfci("run", "wheel", TFCI="old,cpu,nightly_upload").code == -9
    project.launcher = ()
    assert project.tfci("publish").refused(1, "has not finished or could not be staged")


@pytest.fixture
def rivals(project, tmp_path):
    """Two commits that have staged one version, with files of other names."""
    project.env["TFCI_ARTIFACT_FINAL_GCS_URI"] = str(tmp_path / "channel")
    push_to_new_remote(with_release(project, **ONE_CELL))
    other = another_user(project, tmp_path / "other")
    other.env["TFCI_ARTIFACT_FINAL_GCS_URI"] = str(tmp_path / "channel")
    other.write({"ci/envs/cpu": "DEVICE=renamed\n"}).commit()
    for each in (project, other):
        matrix(each, "--date", DAY, "--no-publish")
    return project, other


def test_of_two_publishers_at_once_one_loses_with_nothing_published(rivals, tmp_path):
    started = [each.start("publish", "--json") for each in rivals]
    winner, loser = sorted(map(finish, started), key=lambda result: result.code)
    assert (winner.code, loser.code, "--respin" in loser.err) == (0, 1, True)
    folder = tmp_path / "channel" / VERSION
    (name,) = (each["name"] for each in winner.json["files"])
    assert sorted(path.name for path in folder.glob("toy*")) == [name, f"{name}.intoto.json"]
    assert len(list(folder.glob("records/*"))) == 1


@pytest.mark.parametrize("lost", ["release.json toy*", "release.*"], ids=["claim", "files"])
def test_an_unfinished_release_is_finished_only_by_its_own_publisher(rivals, tmp_path, lost):
    first, second = rivals
    assert first.tfci("publish").code == 0
    folder = tmp_path / "channel" / VERSION
    for path in [path for glob in lost.split() for path in folder.glob(glob)]:
        path.unlink()
    before = contents(folder)
    assert second.tfci("publish").refused(1, "nothing is published")
    assert contents(folder) == before
    assert first.tfci("publish").code == 0
    commit = json.loads((folder / "release.json").read_text())["commit"]
    assert commit == first.git("rev-parse", "HEAD")
