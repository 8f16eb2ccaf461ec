"""Each how-to is followed as it is written, and shows what its commands print."""

import shutil
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path

import pytest
from support import upstream
from support.checkouts import edit
from support.clones import another_user, push, push_to_new_remote
from support.manual import blocks, follow
from support.programs import ACTIONLINT, install
from support.project import REPOSITORY, finish, remove_sandboxes
from support.servers import github_api
from support.service_logs import Ran, actions_log, checkout, workflow

pytestmark = pytest.mark.usefixtures("tfci_on_path")

MEND = "sed -i 's/< width/<= width/' wordwrap/__init__.py"

# It has the shape of JAX's, and passes only with what the page says that it gets.
JAX_SCRIPT = """#!/bin/bash
set -eu
source ci/envs/default.env
[[ $JAXCI_ENABLE_X64 == 1 ]]
"$JAXCI_PYTHON" -m uv pip freeze
"$JAXCI_PYTHON" -m pytest --junitxml=test-artifacts/junit.xml tests
"""


def wordwrap(project):
    shutil.copytree(REPOSITORY / "examples/python", project.root, dirs_exist_ok=True)
    return project


def test_my_github_job_is_red(project, engine, toolchain_cache):
    installs, python = "pip install . -r tests.txt", "actions/setup-python@v5"

    def log(commit, *ending):
        set_up = Ran(uses=python, output="Successfully set up CPython (3.11.9)")
        steps = checkout(commit), set_up, Ran(installs), Ran("pytest", *ending)
        return actions_log(*steps, time=f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S}").encode()

    shutil.rmtree(project.root / "ci")
    project.env |= {"DOCKER_HOST": engine.address, "XDG_CACHE_HOME": str(toolchain_cache)}
    files = workflow({"uses": python}, {"run": installs}, {"run": "pytest"})
    green = wordwrap(project).write(files | {"tests.txt": f"pytest=={pytest.__version__}"}).commit()
    red = edit(project, "wordwrap/__init__.py", "<= width", "< width").commit("Leave a margin")
    real = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider"]
    failure = finish(project.start(program=real, CI="true")).out
    pages = {"jobs/5600/logs": log(green), "jobs/5678/logs": log(red, failure, 1)}
    pages |= {f"runs/{number}": {"status": "in_progress"} for number in (1200, 1234)}
    with github_api(pages) as gh:
        project.env |= gh
        changes = {"OWNER/REPO": "team/toy", "(.*--here)": rf"{MEND}\n\1"}
        follow(project, "docs/how-to/github-job-is-red.md", changes)


def test_the_nightly_broke_with_no_commit(clone, engine):
    clone.env["DOCKER_HOST"] = engine.address
    follow(clone, "docs/how-to/nightly-broke.md")


def test_it_fails_only_on_a_gpu(near, cluster, tmp_path, tfci_on_path):
    on_a_gpu = "[[ -d /proc/driver/nvidia ]]"
    check = f"if {on_a_gpu} && [[ -e fast_math ]]; then echo 'error: the sum is wrong'; exit 3; fi"
    push_to_new_remote(near.jobs(test=[check]))
    with cluster.with_gpus():
        for name, code in (("green", 0), ("red", 1)):
            push(near, {"fast_math": ""} if code else {})
            near.run("test", "--on", "box", code=code, TFCI_GPU_ENABLE="1")
            near.export(tmp_path / f"{name}.zip")
        laptop = another_user(near, tmp_path / "laptop")
        laptop.env["PATH"] = near.env["PATH"]
        changes = {r"\.\./": "../../", "--yes|--allow devices": "--allow host"}  # it has no engine
        changes["(.*--here)"] = r"rm fast_math\n\1"
        printed = follow(laptop, "docs/how-to/fails-on-a-gpu.md", changes)
    assert f"commit {near.git('rev-parse', 'HEAD')[:12]}" in printed.partition("\nCause\n")[2]
    remove_sandboxes(laptop)


def test_publish_nightlies(clone, engine):
    clone.env["DOCKER_HOST"] = engine.address
    follow(clone, "docs/how-to/publish-nightlies.md")
    assert Path(clone.env["HOME"], "wordwrap/.github/workflows/tfci-nightly.yml").exists()


def test_move_from_tensorflow_or_jax(project, toolchain_cache, tfci_on_path):
    home = Path(project.env["HOME"])
    project.env |= {"XDG_CACHE_HOME": str(toolchain_cache), "TFCI_DOCKER_ENABLE": "0"}
    project.at(tfci_on_path).write({"bazel": upstream.BAZEL})
    project.at(home / "tensorflow").write(upstream.FILES).commit()
    envs = "JAXCI_PYTHON=${JAXCI_PYTHON:-python3}\nJAXCI_ENABLE_X64=${JAXCI_ENABLE_X64:-0}\n"
    files = {"ci/run_pytest_cpu.sh": JAX_SCRIPT, "ci/envs/default.env": envs}
    files["build/test-requirements.txt"] = "pytest\n"
    wordwrap(project.at(home / "jax")).write(files).commit()
    assert "2 passed" in follow(project, "docs/how-to/move-from-scripts.md")


@pytest.mark.toolchain
def test_actionlint_accepts_the_lines_for_a_workflow(project, tmp_path):
    actionlint = install(ACTIONLINT, tmp_path / "actionlint") / "actionlint"
    lines = blocks("docs/how-to/own-workflow.md", "yaml")[0]
    done = finish(project.start("-", program=[actionlint], stdin=subprocess.PIPE), lines)
    assert (done.code, done.out) == (0, "")
