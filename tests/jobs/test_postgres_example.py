"""examples/postgres: one wheel, two Pythons, a real PostgreSQL, and their coverage."""

import shutil

from support.checkouts import edit
from support.clones import another_user, push_to_new_remote
from support.manual import assert_shows
from support.matrices import cell_statuses, matrix
from support.project import REPOSITORY


def test_it_passes_and_a_failure_replays_from_its_bundle(
    project, engine, toolchain_cache, tmp_path
):
    shutil.copytree(REPOSITORY / "examples/postgres", project.root, dirs_exist_ok=True)
    project.env |= {"DOCKER_HOST": engine.address, "XDG_CACHE_HOME": str(toolchain_cache)}
    result = push_to_new_remote(project).tfci("matrix", "ci", "-j2", "--json")
    assert result.code == 0, result.err
    assert "Traceback" not in result.err
    assert [*cell_statuses(result.json)] == ["build", "test-py314", "test-py312", "coverage"]
    assert_shows("docs/reference/matrices.md", "Cells", result.err)
    # Each Python alone leaves a line out.
    assert "100%" in (project.root / "build_output/ci/coverage/coverage.txt").read_text()

    edit(project, "src/tally/__init__.py", "counters.count + excluded", "counters.cuont + excluded")
    failed = matrix(project, "--only=py312", name="ci", code=1)["runs"][-1]
    assert "counters.cuont does not exist" in failed["services"][0]["log"]["tail"]
    laptop = another_user(project, tmp_path / "laptop")
    laptop.env["XDG_CACHE_HOME"] = str(toolchain_cache)
    replay = laptop.repro(project.export(tmp_path / "run.zip", failed["id"]), "--yes")
    assert (replay["verdict"], replay["sandbox"]["kind"]) == ("same", "docker")
