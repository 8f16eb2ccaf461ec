"""The README and the tutorial do what they say, and so does a tfci that is installed elsewhere."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support.manual import blocks, commands, copy_sources, follow
from support.programs import ACTIONLINT, install
from support.project import REPOSITORY, finish

# The real one takes minutes, and tests/test_runtime_release.py runs it.
SMALL_WHEEL = """#!/bin/bash
mkdir -p ~/wheel && cd ~/wheel && rm -rf ./*
name=small-${TFCI_RELEASE_VERSION:-1.0}
mkdir "$name.dist-info"
printf 'Metadata-Version: 2.1\\nName: small\\nVersion: %s\\n' "${name#*-}" \\
  >"$name.dist-info/METADATA"
chmod -R a=rX,u+w . && touch -d 2020-01-01 ./* ./*/*
python -m zipfile -c "$TFCI_OUTPUT_DIR/$name-py3-none-any.whl" "$name.dist-info"
"""


@pytest.fixture
def for_pip(tmp_path):
    """The developer's index, and the versions that this repository pins."""
    pins = re.findall(r"(?m)^(\w.*?) *\\$", (REPOSITORY / "ci/requirements.txt").read_text())
    (tmp_path / "pins.txt").write_text("\n".join(pins))
    own = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
    return own | {"PIP_CONSTRAINT": str(tmp_path / "pins.txt"), "PIP_NO_COMPILE": "0"}


def test_the_tutorial(project, toolchain_cache, for_pip):
    shutil.rmtree(project.root / "ci")
    copy_sources(project.root)
    project.env |= for_pip | {"XDG_CACHE_HOME": str(toolchain_cache)}
    project.env["PATH"] = f"{sysconfig.get_path('scripts')}:{project.env['PATH']}"
    printed = follow(project, commands("docs/tutorial.md"))
    assert re.findall(r"(?m)^verdict\W+(\w+)", printed, re.IGNORECASE) == ["same", "different"]
    assert "tests.test_sum::test_sum" in printed


def test_the_readme(repository_copy, tmp_path):
    copy = repository_copy.write({"ci/scripts/wheel.sh": SMALL_WHEEL, "runtime/VERSION": "1.0"})
    lines = [line.partition("#")[0].strip() for line in commands("README.md")]
    lines.remove("ci/test")  # it is what runs this
    # An index may refuse libtpu. The test that is marked with it runs that job.
    lines = [f"{line} --dry-run" if "_tpu" in line else line for line in lines]
    copy.commit()
    printed = follow(copy, [line.replace("/tmp/", f"{tmp_path}/") for line in lines])
    assert "3 passed" in printed
    assert (tmp_path / "run.zip").exists()
    assert list(copy.root.glob("build_output/published/nightly/*/*.whl"))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_tfci_runs_the_main_job(repository_copy, project, tmp_path, origin):
    shutil.rmtree(project.root / "ci")
    copy_sources(project.root)
    wanted = f"git+{project.root.as_uri()}@{project.commit()}"
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if origin == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, project.root], check=True)
        (wanted,) = tmp_path.glob("tfci-*.whl")
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    subprocess.run([*pip, "--python", venv, "install", "--no-deps", wanted], check=True)
    # The tutorial's test installs the dependencies too.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(project.root)

    sources = {path.relative_to(REPOSITORY) for path in (REPOSITORY / "tfci").rglob("*")}
    shipped = {path for path in sources if "__pycache__" not in path.parts}
    assert [path for path in shipped if not (packages / path).exists()] == []
    page = repository_copy.root / "build_output/index.html"
    page.unlink(missing_ok=True)
    given = {"TFCI": "py311,linux_x86", "TFCI_INDEX_HTML_ENABLE": "1"}
    result = finish(repository_copy.start("run", "pycpp", program=[venv / "bin/tfci"], **given))
    assert result.code == 0, result.out + result.err
    assert "//runtime/math:sum_test" in page.read_text()


@pytest.mark.toolchain
def test_actionlint_accepts_the_lines_for_a_workflow(tmp_path):
    actionlint = install(ACTIONLINT, tmp_path) / "actionlint"
    workflow = blocks("docs/how-to/own-workflow.md", "yaml")[0]
    done = subprocess.run([actionlint, "-"], input=workflow, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
