"""A pass is reused only where every input is shown to be the same."""

import os

import pytest
from support.clones import another_user, push_to_new_remote
from support.matrices import ONE_CELL, cell_statuses, matrix, ran, with_matrix, with_submodule

from tfci.source.snapshot import MAX_CHANGES_MB

CELL = ["j-old-cpu"]


def passed_once(project, job="true", **env):
    with_matrix(project, {"j": job}, **ONE_CELL).commit()
    assert ran(matrix(project, **env)) == CELL
    assert ran(matrix(project, "--resume", **env)) == []
    return project


def test_another_value_of_a_passed_variable_runs_again(project):
    passed_once(project, {"run": "[[ $SUITE != full ]]", "pass_env": ["SUITE"]}, SUITE="quick")
    result = project.tfci("matrix", "m", "--resume", SUITE="full")
    assert result.code == 1
    assert "j-old-cpu passed before, but there is a change in SUITE" in result.err
    assert ran(matrix(project, "--resume")) == CELL


def test_another_value_of_a_secret_runs_again_and_diff_says_so(project):
    passed_once(project, {"run": "true", "pass_env": ["API_TOKEN"]}, API_TOKEN="the-first-value")
    first = project.tfci("show", "--json").json["id"]
    assert ran(matrix(project, "--resume", API_TOKEN="the-second-value")) == CELL
    differences = project.tfci("diff", "--json", first, "last").json["differences"]
    assert [each["name"] for each in differences] == ["the secrets"]


def test_another_path_on_the_host_runs_again(project, tmp_path):
    passed_once(project)
    assert ran(matrix(project, "--resume", PATH=f"{tmp_path}:{project.env['PATH']}")) == CELL


@pytest.mark.parametrize("name", ["new_test", "library/code", "library/new_test"])
def test_an_untracked_file_or_an_edit_in_a_submodule_runs_again(project, name):
    passed_once(with_submodule(project))
    for text in ("one", "two"):
        assert ran(matrix(project.write({name: text}), "--resume")) == CELL
        assert ran(matrix(project, "--resume")) == []


def test_an_edit_in_a_repository_that_was_added_without_gitmodules_runs_again(project):
    project.at(project.root / "inner").write({"code": "one"}).commit()
    passed_once(project)
    assert ran(matrix(project.write({"inner/code": "two"}), "--resume")) == CELL


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_runs_again(project, mark):
    passed_once(project.write({"code": "one"})).git("update-index", mark, "code")
    (run,) = matrix(project.write({"code": "three"}), "--resume")["runs"]
    assert [(c["path"], c["kind"]) for c in run["source"]["changes"]] == [("code", "modified")]
    assert project.git("ls-files", "-v", "code")[0] in "hS"


@pytest.mark.parametrize("reason", ["size", "secret", "unreadable"])
def test_what_the_record_left_out_counts_as_changed(project, reason):
    project.env["API_TOKEN"] = "hunter2-hunter2"
    passed_once(project).write({"data": "hunter2-hunter2" * (reason == "secret")})
    if reason == "size":
        os.truncate(project.root / "data", (MAX_CHANGES_MB + 1) << 20)
    if reason == "unreadable":
        project.git("init", "--quiet", "inner")
    (run,) = matrix(project)["runs"]
    assert reason in [change["omitted"] for change in run["source"]["changes"]]
    result = project.tfci("matrix", "m", "--resume", "--json")
    assert (ran(result.json), "the record left out changes to" in result.err) == (CELL, True)


def test_outside_git_nothing_is_reused(project):
    matrix(with_matrix(project, {"j": "true"}, **ONE_CELL))
    assert ran(matrix(project, "--resume")) == CELL


def test_a_mounted_folder_counts_as_changed(in_docker, tmp_path):
    mount = {"TFCI_DOCKER_ARGS": f"-v {tmp_path}/home:/data"}
    matrix(passed_once(in_docker), **mount)
    assert ran(matrix(in_docker, "--resume", **mount)) == CELL


@pytest.fixture
def chain(project):
    passes_on = "cat $TFCI_INPUT_DIR/*/made > $TFCI_OUTPUT_DIR/made"
    jobs = {
        "build": {"run": "echo $SUITE $RANDOM > $TFCI_OUTPUT_DIR/made", "pass_env": ["SUITE"]},
        "pack": {"run": passes_on, "needs": ["build"]},
        "test": {"run": passes_on, "needs": ["pack"]},
    }
    return push_to_new_remote(with_matrix(project, jobs, **ONE_CELL))


def test_another_worker_takes_over_only_what_was_built_from_its_own_inputs(chain, tmp_path):
    staging = f"--staging={tmp_path}/staging"
    matrix(chain, "--only=pack", staging, SUITE="quick")
    other, test = another_user(chain, tmp_path / "other"), ("--only=test", staging)
    assert ran(matrix(other, *test, SUITE="quick")) == ["test-old-cpu"]
    matrix(chain, "--only=build", staging, SUITE="quick")
    assert ran(matrix(other, *test, SUITE="quick")) == ["pack-old-cpu", "test-old-cpu"]
    document = matrix(other, *test, SUITE="full")
    assert ran(document) == list(cell_statuses(document))
    assert (other.root / "build_output/m/test-old-cpu/made").read_text().startswith("full ")
