"""A checkout that changes while a run reads it, with and without `isolate`."""

import json

import pytest
from support.matrices import (
    BUILD,
    DAY,
    ONE_CELL,
    VERSION,
    cell_statuses,
    matrix,
    ran,
    with_matrix,
    with_release,
    with_submodule,
)
from support.project import finish, wait_until

TWO_CELLS = {"axes": {"python": ["old", "new"], "platform": ["cpu"]}}


def pause(tmp_path):
    """Bash that waits, outside the checkout, until `meanwhile` has ended."""
    return f"touch {tmp_path}/up; until [[ -e {tmp_path}/go ]]; do sleep 0.05; done"


def meanwhile(project, arguments, act):
    process = project.start(*arguments, "--json")
    wait_until(lambda: project.root.with_name("up").exists() or process.poll() is not None)
    act()
    project.root.with_name("go").touch()
    return finish(process)


def test_a_file_saved_during_a_nightly_is_in_the_record_the_output_and_the_provenance(
    project, tmp_path
):
    with_release(project, f"{pause(tmp_path)}; {BUILD}", **ONE_CELL)
    edited = (project.root / "build.py").read_text() + "# saved\n"
    result = meanwhile(project, ("matrix", "m"), lambda: project.write({"build.py": edited}))
    (run,) = result.json["runs"]
    assert run["changed_during_run"] == {"head": None, "edited": ["build.py"], "created": []}
    assert "the source changed during the run" in result.err
    assert "build.py" in project.tfci("show").out.split("meanwhile")[1]
    (statement,) = project.root.glob("build_output/published/**/*.intoto.json")
    definition = json.loads(statement.read_text())["predicate"]["buildDefinition"]
    assert definition["externalParameters"]["sourceChangedDuringRun"]["edited"] == ["build.py"]
    project.git("checkout", "build.py")
    assert ran(matrix(project, "--resume", "--no-publish")) == ["wheel-old-cpu"]


@pytest.mark.parametrize(
    ("step", "edited", "created"),
    [
        ("true", [], []),
        ("echo 2 >ignored; cat code dirty; git status; git diff", [], []),
        ("echo 2 >code", ["code"], []),
        ("echo 2 >code; git checkout code", ["code"], []),
        ("echo 2 >code; git add code", ["code"], []),
        ("echo 2 >dirty", ["dirty"], []),
        ("rm code dirty", ["code", "dirty"], []),
        ("chmod +x code", ["code"], []),
        ("mv code moved", ["code"], ["moved"]),
        ("echo 2 >library/code; touch library/new", ["library/code"], ["library/new"]),
    ],
)
def test_each_kind_of_change_is_noted(project, step, edited, created):
    with_submodule(project).write({"code": "1\n", ".gitignore": "ignored\n"}).commit()
    drift = project.write({"dirty": "1\n"}).run("--", "bash", "-c", step)["changed_during_run"]
    expected = {"head": None, "edited": edited, "created": created}
    assert drift == (expected if edited or created else None)


def two_commits_that_each_fail(project, tmp_path, **keys):
    step = f"[[ $(<fails) != $PY ]]; {pause(tmp_path)}"
    with_matrix(project, {"j": step}, **TWO_CELLS, **keys)
    other, main = (project.write({"fails": name}).commit() for name in ("old", "new"))
    result = meanwhile(project, ("matrix", "m"), lambda: project.git("checkout", "-q", other))
    return result, main


def test_a_checkout_of_another_commit_during_a_matrix_is_an_error(project, tmp_path):
    result, _ = two_commits_that_each_fail(project, tmp_path)
    assert (result.code, {*cell_statuses(result.json).values()}) == (125, {"error"})
    assert all("HEAD" in cell["note"] for cell in result.json["cells"])


def test_isolated_cells_keep_the_commit_that_the_matrix_began_with(project, tmp_path):
    result, main = two_commits_that_each_fail(project, tmp_path, isolate=True)
    assert (result.code, [*cell_statuses(result.json).values()]) == (1, ["passed", "failed"])
    assert [run["source"]["commit"] for run in result.json["runs"]] == [main, main]
    assert [run["changed_during_run"] for run in result.json["runs"]] == [None, None]


def test_an_isolated_release_is_published_as_it_began(project, tmp_path):
    with_release(project, f"{pause(tmp_path)}; {BUILD}", isolate=True, **TWO_CELLS)
    commit = project.git("rev-parse", "HEAD")
    project.write({"../go": ""})
    matrix(project, "--only=old", "--date", DAY)
    for name in ("up", "go"):
        (tmp_path / name).unlink()
    other = {"VERSION": "2.0", "build.py": "exit(1)", "ci/envs/old": "exit 1", "ci/jobs.yaml": ""}
    result = meanwhile(
        project, ("matrix", "m", "--only=new"), lambda: project.write(other).commit()
    )
    assert (result.code, result.json["published"]["latest"]) == (0, VERSION)
    assert [run["source"]["commit"] for run in result.json["runs"]] == [commit]


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_each_isolated_cell_has_the_snapshot_and_nothing_else(anywhere, jobs):
    step = """
        cat code dirty library/code; [[ ! -e ignored && ! -e left ]]
        echo $PY >code; echo $PY >library/code; rm dirty; touch left
    """
    with_submodule(anywhere).write({"code": "committed\n", ".gitignore": "ignored\nleft\n"})
    with_matrix(anywhere, {"j": step}, isolate=True).commit()
    anywhere.write({"dirty": "untracked\n", "library/code": "edited\n", "ignored": ""})
    status = anywhere.git("status", "--porcelain")
    for name in ran(matrix(anywhere, jobs)):
        log = (anywhere.root / "build_output/m" / name / "script.log").read_text()
        assert log.split()[:3] == ["committed", "untracked", "edited"]
    assert anywhere.git("status", "--porcelain") == status
    assert ran(matrix(anywhere, "--resume")) == []


def test_an_isolated_cell_has_the_history_and_the_latest_edits(project):
    step = "git describe --tags --dirty; git -C library log -1 --format=%s; cat code"
    with_matrix(with_submodule(project), {"j": step}, isolate=True, **ONE_CELL)
    project.write({"code": "one\n"}).commit()
    project.git("tag", "v1")
    log = project.root / "build_output/m/j-old-cpu/script.log"
    matrix(project)
    assert log.read_text().splitlines()[:3] == ["v1", "A commit", "one"]
    matrix(project.write({"code": "two\n"}))
    assert log.read_text().splitlines()[:3] == ["v1-dirty", "A commit", "two"]


def test_isolate_is_true_or_false(project):
    with_matrix(project, {"j": "true"}, isolate="always")
    assert project.tfci("matrix", "m").refused(2, "'isolate' is 'always'", "true or false")
