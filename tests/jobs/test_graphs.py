"""Axes of plain values, more cells, and jobs that vary over only some axes."""

import json

import pytest
import yaml
from support.clones import TRUST, another_user, push_to_new_remote
from support.matrices import cell_statuses, matrix, ran
from support.searches import causes, why

LIST_INPUTS = "cd $TFCI_INPUT_DIR; grep -r . * | sort"
JOBS = {
    "build": {"steps": [{"run": "echo $TFCI_PYTHON_VERSION $NODE >$TFCI_OUTPUT_DIR/wheel"}]},
    "test": {
        "needs": ["build"],
        "steps": [{"run": "echo $(<$TFCI_INPUT_DIR/build/wheel) on $NODE >$TFCI_OUTPUT_DIR/data"}],
    },
    "coverage": {"needs": ["test"], "steps": [{"run": LIST_INPUTS}]},
}
GRAPH = {
    "jobs": [*JOBS],
    "axes": {"python": ["py312", "py313"]},
    "values": {"NODE": [20, 22]},
    "exclude": [{"python": "py312", "NODE": 20}],
    "include": [{"job": "test", "python": "py314", "NODE": "24.1"}],
    "per": {"build": [], "coverage": []},
}
TESTS = ["test-py312-22", "test-py313-20", "test-py313-22", "test-py314-24.1"]


def with_graph(project, jobs=JOBS, /, **keys):
    document = {"jobs": jobs, "matrices": {"m": GRAPH | keys}}
    return project.write({"ci/jobs.yaml": json.dumps(document)})


def log_of(project, record):
    return (project.run_folder(record) / "script.log").read_text().splitlines()


def cells(project, *arguments):
    return {c["name"]: c["needs"] for c in matrix(project, "--dry-run", *arguments)["cells"]}


def test_one_build_goes_to_every_test_and_every_tests_files_to_one_job(project, tmp_path):
    with_graph(project).commit()
    document = matrix(project, "-j2")
    assert [*cell_statuses(document)] == ["build", *TESTS, "coverage"]
    expected = [f"test/{name}/data:3.12 20 on {name.rpartition('-')[2]}" for name in TESTS]
    assert log_of(project, document["runs"][-1]) == expected
    assert ran(matrix(project, "--resume")) == []

    assert ran(matrix(project, "--only=NODE=20")) == ["test-py313-20"]
    assert ran(document := matrix(project, "--only=coverage")) == ["coverage"]
    assert log_of(project, document["runs"][-1]) == expected
    assert project.tfci("dashboard", "-o", str(tmp_path / "site")).code == 0
    assert len([*tmp_path.glob("site/cells/test-*")]) == len(TESTS)


def test_a_job_gets_the_cells_that_agree_with_it(project):
    with_graph(project, per={"build": ["python"], "coverage": ["NODE"]}, include=[], exclude=[])
    needs = cells(project)
    assert needs["test-py313-22"] == ["build-py313"]
    assert needs["coverage-22"] == ["test-py312-22", "test-py313-22"]
    assert [*cells(project, "--only=test,py313,22")] == ["build-py313", "test-py313-22"]


def test_an_included_cell_takes_first_values_and_is_not_excluded(project):
    include = [{"python": "py314"}, {"job": "test", "NODE": [20, 18]}]
    with_graph(project, include=include, exclude=[{"job": "test"}])
    assert [*cells(project)] == [
        "build",
        "test-py314-20",
        "test-py312-20",
        "test-py312-18",
        "coverage",
    ]


def test_no_job_runs_with_only_some_of_its_cells(project):
    fails = {"needs": ["build"], "steps": [{"run": "((${NODE%.*} != 20))"}]}
    with_graph(project, JOBS | {"test": fails}, optional=[{"NODE": 20}]).commit()
    assert cell_statuses(matrix(project, code=125))["coverage"] == "skipped"


def test_another_worker_combines_the_staged_cells_and_its_bundle_replays(project, tmp_path):
    fails = {"needs": ["test"], "steps": [{"run": f"{LIST_INPUTS} | sed 's/^/error: /'; exit 3"}]}
    push_to_new_remote(with_graph(project, JOBS | {"coverage": fails}))
    staging = f"--staging={tmp_path}/staging"
    matrix(project, "--only=test", staging)
    worker = another_user(project, tmp_path / "worker")
    document = matrix(worker, "--only=coverage", staging, code=1)
    assert (ran(document), len(document["runs"][-1]["inputs"])) == (["coverage"], len(TESTS))
    laptop = another_user(project, tmp_path / "laptop")
    assert laptop.repro(worker.export(tmp_path / "run.zip"), *TRUST)["verdict"] == "same"


def test_run_takes_every_input_and_says_that_it_has_fewer_cells(project):
    with_graph(project).commit()
    assert (
        "of 4 cells of 'test' in matrix 'm', and of 1 here" in project.tfci("run", "coverage").err
    )
    first, second, again = (project.run("test", TFCI=e)["id"] for e in ("py312", "py313", "py313"))
    project.run("coverage", "--input", first, "--input", second)
    assert [line.split("/")[1] for line in project.log().splitlines()] == [
        "test-py312",
        "test-py313",
    ]
    result = project.tfci("run", "coverage", "--input", second, "--input", again)
    assert result.refused(2, "are both of test-py313")


def test_a_cells_value_reaches_its_envs_its_line_and_why(project, tmp_path):
    check = {"steps": [{"run": '[[ $NODE == 20 ]] || { echo "error: $SEEN"; exit 3; }'}]}
    keys = {"jobs": ["j"], "axes": {}, "envs": ["own"], "exclude": [], "include": [], "per": {}}
    push_to_new_remote(
        with_graph(project.write({"ci/envs/own": "SEEN=v$NODE"}), {"j": check}, **keys)
    )
    result = project.tfci("matrix", "m", "--json", NODE="18")
    good, bad = result.json["runs"]
    replay = another_user(project, tmp_path / "laptop").repro(result.word, *TRUST)
    assert (replay["verdict"], replay["steps"][0]["tail"]) == ("same", "error: v22")
    assert ("variable", "NODE") in causes(why(project, good["id"], bad["id"], "--repeat=1"))


def test_a_variable_stands_in_a_tool(locked, channel):
    for version in ("20", "22"):
        channel.add("nodejs", version)
    job = {"tools": ["nodejs=$NODE"], "steps": [{"run": "nodejs-tool | cut -d' ' -f2"}]}
    with_graph(locked, {"j": job}, jobs=["j"], axes={}, exclude=[], include=[], per={})
    assert [locked.tfci(command).code for command in ("lock", "check")] == [0, 0]
    locked.commit()
    runs = matrix(locked)["runs"]
    assert [log_of(locked, each) for each in runs] == [["20"], ["22"]]
    for arguments, expected in ((["j"], "20\n"), (["j", "--pass-env=NODE"], "22\n")):
        locked.run(*arguments, NODE="22")
        assert locked.log() == expected
    changed = locked.tfci("repro", "--json", runs[0]["id"], "--set=NODE=22")
    assert log_of(locked, changed.json) == ["22"]
    assert log_of(locked, locked.repro(changed.word, *TRUST, code=0)) == ["22"]
    assert locked.jobs(j=job).tfci("run", "j").refused(2, "'nodejs=$NODE' needs NODE")


def test_a_workflow_keeps_the_folder_in_which_each_cell_is_staged(project):
    with_graph(project, JOBS | {"build": JOBS["build"] | {"envs": ["no_docker"]}}).commit()
    assert project.tfci("workflow", "github").code == 0
    jobs = yaml.safe_load((project.root / ".github/workflows/tfci-m.yml").read_text())["jobs"]
    kept = {e["runs"] for job in jobs.values() for e in job["strategy"]["matrix"]["include"]}
    matrix(project)
    assert kept == {path.name for path in project.root.glob("build_output/staging/*/unreleased/*")}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"per": {"biuld": []}}, "did you mean 'build'"),
        ({"per": {"build": ["pyton"]}}, "no axis 'pyton'"),
        ({"per": {"coverage": []}}, "test-py314-24.1 needs build-py314-24.1"),
        ({"include": [{"job": "build", "python": "py314"}]}, "does not vary over 'python'"),
        ({"include": [{"job": "lint"}]}, "unknown job 'lint'"),
        ({"include": [{"OTHER": "1"}]}, "unknown key 'OTHER'"),
        ({"values": {"node-version": [20]}}, "not a variable's name"),
        ({"values": {"python": [20]}}, "the name of an axis already"),
        ({"values": {"NODE": []}}, "1 to 10000 cells"),
    ],
)
def test_mistakes_are_refused(project, keys, cause):
    assert with_graph(project, **keys).tfci("list").refused(2, "ci/jobs.yaml:1", cause)
