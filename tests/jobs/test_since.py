"""`tfci matrix --since`"""

import json
import shutil

import pytest
import yaml
from support.matrices import matrix, ran, with_matrix, with_release, with_submodule
from support.project import REPOSITORY

from tfci.config.path_filter import matching

JOBS = {
    "build": {"run": "./build.sh", "paths": ["src/**", "!**/*.md"]},
    "test": {"run": "true", "paths": ["tests"], "needs": ["build"]},
    "package": {"run": "true", "paths": ["packaging/*"], "needs": ["build"]},
    "docs": {"run": "true", "paths": ["*.md", "library/docs/**"]},
}
ALL = [*JOBS]
FILES = {"build.sh": "#!/bin/sh\n", "ci/shared.sh": "A=1\n", "ci/envs/own": "source ci/shared.sh\n"}
FILES |= dict.fromkeys(["src/a.c", "tests/a.c", "packaging/a", "README.md"], "a\n" * 9)


@pytest.fixture
def forked(project):
    with_matrix(project.write(FILES), JOBS, axes={}, envs=["own"]).commit()
    project.git("tag", "base")
    return project


def chosen(project, *arguments):
    cells = matrix(project, "--since=base", "--dry-run", *arguments)["cells"]
    assert all(each["note"] for each in cells if each["left_out"])
    return [each["name"] for each in cells if not each["left_out"]]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("notes.txt", []),
        ("src/notes.md", []),
        ("README.md", ["docs"]),
        ("tests/deep/new é.c", ["build", "test"]),
        ("src/a.c", ["build", "test", "package"]),
        ("build.sh", ["build", "test", "package"]),
        *((path, ALL) for path in ("ci/jobs.yaml", "ci/tools.lock", "ci/envs/new", "ci/shared.sh")),
    ],
)
def test_a_change_runs_its_jobs_with_their_graph(forked, path, expected):
    (forked.root / path).parent.mkdir(exist_ok=True)
    with (forked.root / path).open("a") as file:
        file.write("\n")
    assert chosen(forked) == expected
    forked.commit()
    assert chosen(forked) == expected


def test_a_file_that_is_moved_away_counts_and_one_that_only_the_base_changed_does_not(forked):
    forked.write({"src/a.c": "later"}).commit()
    forked.git("tag", "--force", "base")
    forked.git("checkout", "--quiet", "HEAD~")
    forked.git("mv", "tests/a.c", "elsewhere.c")
    assert chosen(forked) == ["build", "test"]
    assert chosen(forked, "--only=build") == ["build"]
    assert chosen(forked, "--only=package") == []


def test_a_change_in_a_submodule_counts_for_paths_within_it(forked):
    with_submodule(forked).commit()
    forked.git("tag", "--force", "base")
    assert chosen(forked.write({"library/docs/new": ""})) == ["docs"]


def test_a_job_without_paths_always_runs(project):
    with_matrix(project, {"lint": "true", "docs": JOBS["docs"]}, axes={}).commit()
    result = project.tfci("matrix", "m", "--json", "--since=HEAD")
    assert (result.code, ran(result.json)) == (0, ["lint"])
    assert "none of its paths has changed since HEAD" in result.err
    assert "'*.md' in the paths of 'docs' matches no file" in result.err
    assert [each["job"] for each in project.tfci("runs", "--json").json] == ["lint"]
    assert "<skipped" in (project.root / "build_output/m/junit.xml").read_text()


def test_what_cannot_be_compared_runs_all_or_is_refused(forked):
    assert forked.tfci("matrix", "m", "--since=absent").refused(2, "no commit 'absent'")
    assert chosen(forked, "--since=") == ALL  # as from a CI variable that is not set
    forked.git("checkout", "--quiet", "--orphan", "apart")
    forked.commit("Unrelated")
    assert chosen(forked) == ALL


def test_a_cell_that_was_left_out_never_counts_toward_a_release(project):
    with_release(
        project, jobs={"docs": JOBS["docs"]}, axes={"python": ["old"], "platform": ["cpu"]}
    )
    assert matrix(project, "--since=HEAD")["published"] is None
    assert project.tfci("publish").refused(1, "docs-old-cpu: the staging folder has no run of it")
    assert project.tfci("matrix", "m", "--since=HEAD", "--partial").refused(2, "--since")


def test_the_workflow_of_a_pull_request_asks_for_it(forked):
    document = json.loads((forked.root / "ci/jobs.yaml").read_text())
    document["workflows"] = {"triggers": {"m": ["pull_request"]}}
    forked.write({"ci/jobs.yaml": json.dumps(document)}).tfci("workflow", "github")
    jobs = yaml.safe_load((forked.root / ".github/workflows/tfci-m.yml").read_text())["jobs"]
    *_, step = (each for each in jobs["docs"]["steps"] if "run" in each)
    assert '--since "$BASE"' in step["run"]
    assert "pull_request.base.sha" in step["env"]["BASE"]


def test_this_repositorys_presubmit_builds_nothing_for_its_readme(project):
    shutil.copytree(REPOSITORY / "ci", project.root / "ci", dirs_exist_ok=True)
    project.write({"runtime/a.cc": "", "README.md": ""}).commit()
    project.write({"README.md": "more"}).commit()
    document = matrix(project, "--since=HEAD~", name="presubmit")
    assert (document["runs"], {each["status"] for each in document["cells"]}) == ([], {"skipped"})
    project.write({"runtime/a.cc": "more"})
    document = matrix(project, "--since=HEAD~", "--dry-run", name="presubmit")
    assert not any(each["left_out"] for each in document["cells"])


@pytest.mark.parametrize(
    ("globs", "root", "expected"),
    [
        (["*.py"], ".", ["a.py"]),
        (["**/*.py"], ".", ["a.py", "src/b.py", "src/.c/d.py", "[x]/e.py"]),
        (["**.py", "!src", "./src/b.*"], ".", ["a.py", "src/b.py", "[x]/e.py"]),
        (["src/"], ".", ["src/b.py", "src/.c/d.py"]),
        (["[a-c].p?"], "src", ["src/b.py"]),
        (["."], "src", ["src/b.py", "src/.c/d.py"]),
        (["*", "../a.py"], "[x]", ["a.py", "[x]/e.py"]),
    ],
)
def test_globs(globs, root, expected):
    paths = ["a.py", "srcs", "src/b.py", "src/.c/d.py", "[x]/e.py"]
    assert matching(globs, root, paths) == expected
