"""`tfci init` in the examples, and in other projects."""

import shutil

import pytest
import yaml
from support.checkouts import SMALL_WORKLOAD, edit, statuses
from support.clones import contents
from support.project import REPOSITORY


@pytest.fixture
def bare(project):
    shutil.rmtree(project.root / "ci")
    return project


@pytest.fixture
def online(bare, toolchain_cache):
    bare.env["XDG_CACHE_HOME"] = str(toolchain_cache)
    return bare


def example(project, name):
    shutil.copytree(REPOSITORY / "examples" / name, project.root, dirs_exist_ok=True)
    return project


def init(project, *arguments):
    result = project.tfci("init", "--json", *arguments)
    assert result.code == 0, result.err
    return result


def jobs_file(project):
    return yaml.safe_load((project.root / "ci/jobs.yaml").read_text())


def test_the_cmake_example_runs_at_once_and_with_the_shipped_envs(online, engine):
    project = example(online, "cmake")
    project.env |= {"DOCKER_HOST": engine.address, "TFCI_DOCKER_ARGS": "--network=none"}
    assert init(project).json["written"] == ["ci/jobs.yaml", "ci/envs/linux_x86", "ci/tools.lock"]
    project.commit()
    record = project.run("test")
    assert statuses(record) == {"even_count": "passed", "odd_count": "passed"}
    assert (record["warnings"], project.git("status", "--short")) == ([], "")
    assert project.run("test", TFCI="linux_x86,enable_pycpp_build")["tests"] == []
    release = project.run("test", "--dry-run", TFCI="linux_x86,versions_upload")["release"]
    assert release["version"] == "0.1.0"

    edit(
        project,
        "median.cc",
        "const auto count",
        "(void)*(volatile double*)&*values.end();\n  const auto count",
    )
    record = project.run("test", code=1, TFCI="linux_x86,asan")
    failed = [test for test in record["tests"] if test["status"] == "failed"]
    assert (
        "heap-buffer-overflow"
        in (project.run_folder(record) / failed[0]["log"]["file"]).read_text()
    )
    edit(
        project,
        "median.cc",
        "(void)*(volatile double*)&*values.end();",
        "if (values.size() % 2) return -1;",
    )
    project.run("test", code=1)
    assert statuses(project.repro("last", "--failed")) == {"odd_count": "failed"}


def test_the_python_example_runs_in_docker_with_no_network(online, engine):
    project = example(online, "python")
    project.env |= {"DOCKER_HOST": engine.address, "TFCI_DOCKER_ARGS": "--network=none"}
    edit(project, "pyproject.toml", 'packages = ["wordwrap"]', "")  # setuptools has to find it
    assert "a replay needs a commit" in init(project).err
    project.commit()
    assert list(statuses(project.run("test")).values()) == ["passed", "passed"]
    assert project.git("status", "--short") == ""
    project.write({"tests/test_more.py": "def test_more(): assert 5 == 4\n"}).run("test", code=1)
    replay = project.repro("last", "--failed")
    assert (replay["verdict"], statuses(replay)) == (
        "same",
        {"tests.test_more::test_more": "failed"},
    )


def test_a_bazel_workspace_gets_its_own_version(online):
    shutil.copytree(REPOSITORY / "ci/bazel", online.root / "ci/bazel")
    for name in (".bazelignore", ".bazelrc", ".bazelversion", "MODULE.bazel"):
        shutil.copy(REPOSITORY / name, online.root)
    online.write({name: text for name, text in SMALL_WORKLOAD.items() if "/math/" in name})
    assert init(online).json["kind"] == "bazel"
    record = online.run("test", TFCI_IDLE_SECONDS="0")
    assert "bazel=7.7.1" in record["toolchain"]["specs"]
    assert list(statuses(record).values()) == ["passed", "passed"]


def test_a_bazel_that_cannot_be_locked_is_left_to_bazelisk(online):
    result = init(online.write({"WORKSPACE": "", ".bazelversion": "7.99.0"}))
    assert "uses bazelisk" in result.err
    assert "bazel=" not in (online.root / "ci/envs/linux_x86").read_text()


def test_requirements_are_locked_under_their_conda_names(online):
    pyproject = """
        [project]
        name = "App"
        requires-python = ">=3.9,<3.12"
        dependencies = ["PyYAML>=5,<7", "colorama; sys_platform == 'win32'", "no-such-thing-here"]
        optional-dependencies = { test = ["build", "app[other]"], docs = ["sphinx"] }
    """
    listed = "\ufeff# pinned\r\n-r other.txt\r\nsix==1.16.0  # why\r\n"
    listed += "cython<0.26"  # there, but only for older Pythons
    result = init(online.write({"pyproject.toml": pyproject, "requirements.txt": listed.encode()}))
    defined = jobs_file(online)
    assert defined["default"] == "py311,linux_x86"
    job = defined["jobs"]["test"]
    expected = ["pip", "pytest", "python-build", "pyyaml<7,>=5", "setuptools", "six==1.16.0"]
    assert job["tools"] == expected
    assert "pip install no-such-thing-here" in job["steps"][0]["run"]
    assert "no fitting no-such-thing-here, cython<0.26," in result.err


def test_nothing_is_overwritten(bare):
    own = {"ci/envs/linux_x86": "TFCI_TOOLS=mine", "ci/tools.lock": "mine"}
    result = init(example(bare, "cmake").write(own)).json
    assert (result["written"], result["kept"]) == (["ci/jobs.yaml"], [*own])
    assert {name: (bare.root / name).read_text() for name in own} == own
    before = contents(bare.root)
    assert bare.tfci("init").refused(2, "overwrites nothing")
    assert contents(bare.root) == before


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"package.json": "{"}, "cannot read package.json"),
        ({"Cargo.toml": "[package"}, "cannot read Cargo.toml"),
        ({"pyproject.toml": "[project"}, "cannot read pyproject.toml"),
        ({"pyproject.toml": "project = 3"}, "cannot read the project's requirements"),
        ({"pyproject.toml": "project.requires-python = '<3'"}, "asks for Python <3"),
        ({"requirements.txt": "six".encode("utf-16")}, "requirements.txt is not UTF-8"),
    ],
)
def test_a_project_that_cannot_be_read_gets_no_files(bare, files, cause):
    assert bare.write(files).tfci("init").refused(2, cause)
    assert not (bare.root / "ci").exists()


def test_a_lock_that_fails_leaves_the_rest_and_says_how_to_go_on(bare, tmp_path):
    result = example(bare, "cmake").tfci("init", TFCI_TOOLS_CHANNEL=(tmp_path / "none").as_uri())
    assert result.refused(125, "`tfci lock` finishes this")
    assert [*jobs_file(bare)["jobs"]] == ["test"]
