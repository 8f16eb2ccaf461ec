"""`tfci init` with each package manager and runner, on a small project in Docker."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.checkouts import statuses
from support.programs import need_program
from support.runners import CARGO_TOML, GO_MOD

from tfci.init.python_runners import own_runner

PYTHON = {
    ".gitignore": "__pycache__\n.pytest_cache\n",
    "tests/test_a.py": "import pytest\n"
    "def test_fine(): assert pytest.__version__ == '8.4.2'\ndef test_sum(): assert 2 + 2 == SUM\n",
}
PYPROJECT = '[project]\nname = "p"\nversion = "1.0"\nrequires-python = ">=3.10"\n'
POETRY = """
[tool.poetry]
package-mode = false
dependencies = {python = "~3.12"}
group.test = {optional = true, dependencies = {pytest = "8.4.2"}}
"""
NOX = """
import nox
@nox.session(python=["3.10"])
def tests(session):
    session.install("pytest==8.4.2")
    session.run("pytest")
"""
TOX_TOML = "[env_run_base]\ndeps = ['pytest==8.4.2']\ncommands = [['pytest']]\n"
JS = "test('fine', () => {});\ntest('sum', () => { assert.equal(2 + 2, SUM); });\n"


def node(script, imports, **manifest):
    scripts = script if isinstance(script, dict) else {"test": script}
    return {
        ".gitignore": "node_modules\n.yarn\n.pnp.*\n",
        "package.json": json.dumps({"name": "p", "scripts": scripts, **manifest}),
        "test/a.test.js": f"const assert = require('node:assert');\n{imports}\n{JS}",
    }


NODE_TEST = "const {test} = require('node:test');"
PROJECTS = {
    "uv": PYTHON | {"pyproject.toml": f"{PYPROJECT}[dependency-groups]\ndev = ['pytest<8.5']\n"},
    "poetry": PYTHON | {"pyproject.toml": POETRY},
    "tox": PYTHON | {"tox.ini": "[testenv]\ndeps = pytest==8.4.2\ncommands =\n  tests: pytest\n"},
    "tox.toml": PYTHON | {"tox.toml": TOX_TOML},
    "nox": PYTHON | {"noxfile.py": NOX},
    "cargo": {
        ".gitignore": "Cargo.lock\n",
        "Cargo.toml": CARGO_TOML,
        "src/lib.rs": "#[test]\nfn fine() {}\n#[test]\nfn sum() { assert_eq!(2 + 2, SUM); }\n",
    },
    "go": {
        "go.mod": GO_MOD,
        "a_test.go": 'package m\nimport "testing"\nfunc TestFine(t *testing.T) {}\n'
        'func TestSum(t *testing.T) { if 2+2 != SUM { t.Error("the sum is wrong") } }\n',
    },
    "npm": node("mocha", "const test = it;", devDependencies={"mocha": "11.1.0"}),
    "pnpm": node(
        {"test": "pnpm run unit", "unit": "jest"},
        "",
        devDependencies={"jest": "29.7.0"},
        packageManager="pnpm@10.14.0+sha512.0",
    ),
    "yarn": node("node --test", NODE_TEST) | {"yarn.lock": "# yarn lockfile v1\n"},
    "yarn.4": node(
        "node --test", NODE_TEST, devDependencies={"ms": "2.1.3"}, packageManager="yarn@4.9.1"
    ),
}
LOCKING = {
    "uv": lambda: [Path(sys.executable).with_name("uv"), "lock", f"--python={sys.executable}"],
    "npm": lambda: [need_program("npm"), "install", "--package-lock-only"],
    "yarn.4": lambda: [need_program("npx"), "--yes", "--package=@yarnpkg/cli-dist@4.9.1", "yarn"],
}


@pytest.fixture
def bare(project, toolchain_cache):
    shutil.rmtree(project.root / "ci")
    project.env["XDG_CACHE_HOME"] = str(toolchain_cache)
    return project


def with_sum(project, name, value):
    return project.write(
        {file: text.replace("SUM", value) for file, text in PROJECTS[name].items()}
    )


@pytest.mark.parametrize("name", PROJECTS)
def test_the_first_job_passes_and_then_names_a_test_that_fails(bare, engine, name):
    project = with_sum(bare, name, "4")
    project.env |= {"DOCKER_HOST": engine.address, "TFCI_IDLE_SECONDS": "0"}
    if name == "yarn.4":  # its default registry is not npm's
        registry = subprocess.check_output(
            [need_program("npm"), "config", "get", "registry"], text=True
        )
        project.write({".yarnrc.yml": f"npmRegistryServer: {registry}"})
    if name in LOCKING:
        # Not in the caller's environment: with CI=true, Yarn refuses to write a lock.
        subprocess.run(LOCKING[name](), cwd=project.root, env=project.env, check=True)
    result = project.tfci("init")
    assert result.code == 0, result.err
    project.commit()
    record = project.run("test")
    assert [*statuses(record).values()] == ["passed", "passed"]
    assert (record["sandbox"]["kind"], record["warnings"]) == ("docker", [])
    assert bool(record["packages"]) == (name not in ("cargo", "go"))
    assert any(name.partition(".")[0] in step["run"] for step in record["steps"])

    record = with_sum(project, name, "5").run("test", code=1)
    (failed,) = (label for label, status in statuses(record).items() if status == "failed")
    assert "sum" in failed.lower()


def test_a_program_that_the_tests_name_is_locked(bare):
    bare.write({"go.mod": GO_MOD, "pager_test.go": 'exec.Command("less", "-R") // make it so'})
    assert bare.tfci("init").code == 0
    job = yaml.safe_load((bare.root / "ci/jobs.yaml").read_text())["jobs"]["test"]
    assert job["tools"] == ["go-nocgo", "jq", "less"]


def test_a_free_threaded_python_is_taken_from_the_projects_file(bare):
    bare.write({"requirements.txt": "", ".python-version": "3.14t\r\n"})
    assert bare.tfci("init").code == 0
    assert "python-freethreading" in bare.run("test", "--dry-run")["toolchain"]["specs"]


def test_an_unknown_project_gets_a_skeleton_that_fails_and_whose_comments_work(bare):
    result = bare.write({"Makefile": ""}).tfci("init", "--json")
    assert (result.json["kind"], "a skeleton to fill in" in result.err) == ("skeleton", True)
    assert "no commands yet" in bare.run("test", code=1)["steps"][0]["tail"]
    head, _, comments = (bare.root / "ci/jobs.yaml").read_text().partition("exit 1\n")
    keys = (
        each
        for each in comments.splitlines(keepends=True)
        if " " not in each.split(":")[0].strip("# ")
    )
    bare.write({"ci/jobs.yaml": f"{head}exit 1\n{''.join(keys).replace('# ', '')}"})
    assert len(bare.tfci("list", "--json").json["matrices"]) == 1


@pytest.mark.parametrize("commands", ["", "commands =\n  lint: ruff\n  py39-unit: pytest\n"])
def test_a_tox_that_might_run_nothing_is_not_used(tmp_path, commands):
    (tmp_path / "tox.ini").write_text(f"[testenv]\n{commands}[testenv:other]\ncommands = pytest\n")
    assert own_runner(tmp_path) is None
