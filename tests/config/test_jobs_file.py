"""ci/jobs.yaml, and the command line's own mistakes."""

import pytest

from tfci.config.jobs import load_jobs
from tfci.config.project import Project

JOB = "jobs:\n  a:\n    steps:\n      - run: x\n"


def test_values_stay_as_typed(project):
    project.write({"ci/jobs.yaml": "jobs:\n  on:\n    steps:\n      - {name: 3.10, run: no}\n"})
    (step,) = load_jobs(Project(project.root)).jobs["on"].steps
    assert (step.name, step.run) == ("3.10", "no")


def test_a_matrix_lists_its_cells(project):
    matrix = "{jobs: [a], axes: {p: [p1, p2], q: [q1, q2]}, envs: [x], exclude: [{p: p2, q: q1}]}"
    project.write({"ci/jobs.yaml": f"{JOB}matrices:\n  m: {matrix}"})
    selections = load_jobs(Project(project.root)).matrices["m"].selections()
    assert list(selections) == ["p1,q1,x", "p1,q2,x", "p2,q2,x"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("jobs:\n  a: [\n", "jobs.yaml:3: invalid YAML"),
        ("jobs:\n\ta: 1\n", "jobs.yaml:2: invalid YAML"),
        ("default:\xa0a\njobs: {}\n", "line 1 has a no-break space"),
        ("- a\n", "jobs.yaml:1: the file must be a mapping"),
        (JOB + "        timout: 1m\n", "jobs.yaml:5: unknown key 'timout'"),
        (JOB + "        timeout: 30\n", "jobs.yaml:5: '30' is not a time"),
        (JOB + "        secrets: [A=b]\n", "jobs.yaml:5: an item of 'secrets' is not"),
        (JOB + "  a: {}\n", "jobs.yaml:5: duplicate key 'a'"),
        (JOB + "    artifacts: [../x]\n", "jobs.yaml:5: '../x' is not a glob within"),
        (JOB + "    artifacts: x\n", "jobs.yaml:5: 'artifacts' must be a list"),
        (JOB + "      - name: b\n", "jobs.yaml:5: an item of 'steps' has no 'run'"),
        (JOB + "      - run: [b]\n", "jobs.yaml:5: 'run' must be text"),
        (JOB + "matrices: {m: {jobs: [b]}}\n", "jobs.yaml:5: unknown job 'b'"),
        ("jobs:\n  a:\n    steps: []\n", "jobs.yaml:3: job 'a' has no steps"),
        (b"jobs:\n  caf\xe9: {}\n", "jobs.yaml:2: unreadable character"),
        pytest.param("[" * 5000, "nested more than 50 deep", id="deep"),
        pytest.param("#" * (2 << 20), "over 1 MB", id="big"),
    ],
)
def test_a_bad_file_gets_one_error_with_its_line(project, text, expected):
    assert project.write({"ci/jobs.yaml": text}).tfci("run", "a").refused(2, expected)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run", "biuld"], "did you mean 'build'?"),
        (["run", "ci/gone.sh"], "unknown script"),
        (["run", "/bin/sh"], "outside the project"),
        (["run"], "give one thing to run"),
        (["run", "build", "--", "ls"], "give one thing to run"),
        (["run", "build", "--timeout", "soon"], "not a time"),
        (["rnu"], "unknown command 'rnu'"),
        (["env", "--nope"], "--nope"),
        (["runs", "-n", "0"], "invalid count"),
        (["show", "nope"], "no run 'nope'"),
    ],
)
def test_bad_usage_exits_2(project, arguments, expected):
    assert project.jobs(build=["true"]).tfci(*arguments).refused(2, expected)


def test_outside_a_project_says_so(project, tmp_path):
    assert project.at(tmp_path / "home").tfci("list").refused(2, "is not in a project")
