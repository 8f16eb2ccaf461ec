"""Jobs that get another job's artifacts."""

import pytest
from support.clones import TRUST, another_user, push_to_new_remote
from support.matrices import cell_statuses, matrix, ran, with_matrix

JOBS = {
    "build": "echo $PY-$DEVICE $RANDOM$RANDOM > $TFCI_OUTPUT_DIR/built; [[ ! -e broken ]]",
    "test": {"run": "cat $TFCI_INPUT_DIR/build/built > $TFCI_OUTPUT_DIR/built", "needs": ["build"]},
}


@pytest.fixture
def pushed(project):
    return push_to_new_remote(with_matrix(project, JOBS, runners={"gpu": [{"job": "test"}]}))


def test_one_worker_builds_and_another_tests_the_same_bytes(pushed, tmp_path):
    shared = ("--only=old,cuda", "--staging", tmp_path / "staging")
    (built,) = matrix(pushed, "--runner=default", *shared)["runs"]
    gpu_worker = another_user(pushed, tmp_path / "gpu")
    document = matrix(gpu_worker, "--runner=gpu", *shared)
    assert ran(document) == ["test-old-cuda"]
    tested = document["runs"][1]
    assert tested["inputs"] == [{"job": "build", "run": built["id"], **built["artifacts"][0]}]
    assert tested["artifacts"] == built["artifacts"]

    laptop = another_user(pushed, tmp_path / "laptop")
    word = gpu_worker.tfci("show").word
    assert laptop.tfci("repro", word, *TRUST).refused(2, built["artifacts"][0]["sha256"], "bundle")
    replay = laptop.repro(gpu_worker.export(tmp_path / "b.zip"), *TRUST, code=0)
    assert replay["artifacts"] == built["artifacts"]


def test_a_needed_cell_is_run_if_it_is_not_staged_and_its_failure_skips_the_other(pushed):
    only = ("--only=test-new-cpu", "--runner=gpu")
    assert ran(matrix(pushed, *only)) == ["build-new-cpu", "test-new-cpu"]
    pushed.write({"broken": ""}).commit()
    document = matrix(pushed, *only, code=1)
    assert cell_statuses(document) == {"build-new-cpu": "failed", "test-new-cpu": "skipped"}


def test_resume_tests_again_what_was_built_again(pushed):
    both = ("--only=old,cpu", "--runner=default,gpu", "--resume")
    matrix(pushed, *both)
    assert ran(matrix(pushed, *both)) == []
    matrix(pushed, "--only=build-old-cpu")
    assert ran(matrix(pushed, *both)) == ["test-old-cpu"]


def test_a_staged_file_that_changed_is_not_given_to_a_job(pushed):
    matrix(pushed, "--only=build-old-cpu")
    next(pushed.root.glob("build_output/staging/**/built")).write_text("other")
    document = matrix(pushed, "--only=test-old-cpu", "--runner=gpu", code=125)
    assert "the staged built has sha256:" in document["cells"][1]["note"]


def test_run_makes_what_a_job_needs_or_takes_it_from_a_run(anywhere):
    with_matrix(anywhere, JOBS).env["TFCI"] = "old,cpu"
    first = anywhere.run("test")
    again = anywhere.run("test", "--input", first["inputs"][0]["run"])
    assert again["artifacts"] == first["artifacts"]
    assert len(anywhere.tfci("runs", "--json").json) == 3
    assert anywhere.tfci("run", "test", "--input", "last").refused(2, "'test' needs build")
    assert anywhere.write({"broken": ""}).run("test", code=1)["job"] == "build"


def test_the_options_of_a_run_apply_to_the_jobs_that_it_needs(project):
    project.jobs(
        build=['echo "$X"; sleep "${NAP-0}"'], test={"steps": ["true"], "needs": ["build"]}
    )
    project.run("test", "--pass-env=X", X="passed on")
    built = project.tfci("runs", "--json").json[1]
    assert project.tfci("show", built["id"], "--log").out == "passed on\n"
    stopped = project.run("test", "--timeout=1s", "--pass-env=NAP", NAP="600", code=1)
    assert (stopped["job"], stopped["steps"][0]["limit_hit"]) == ("build", "time")
