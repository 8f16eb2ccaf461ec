"""The README and the tutorial do what they say, and so does a tfci that is installed elsewhere."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support.manual import assert_is_part, blocks, follow
from support.programs import install_with_dependencies
from support.project import REPOSITORY, finish

PIP = [sys.executable, "-m", "pip", "--quiet"]
# The real one takes minutes, and tests/runtime runs it.
SMALL_WHEEL = """#!/bin/bash
mkdir -p ~/wheel && cd ~/wheel && rm -rf ./*
name=small-${TFCI_RELEASE_VERSION:-1.0}
mkdir "$name.dist-info"
printf 'Metadata-Version: 2.1\\nName: small\\nVersion: %s\\n' "${name#*-}" \\
  >"$name.dist-info/METADATA"
chmod -R a=rX,u+w . && touch -d 2020-01-01 ./* ./*/*
python -m zipfile -c "$TFCI_OUTPUT_DIR/$name-py3-none-any.whl" "$name.dist-info"
"""


def assert_the_tutorial_passes(clone, changes=()):
    printed = follow(clone, "docs/tutorial.md", changes)
    (story,) = blocks("README.md", "console")
    for command, shown in re.findall(r"(?m)^\$ (.*?)(?: +#.*)?\n((?:[^$\n].*\n|\n(?!\$))*)", story):
        assert command in (REPOSITORY / "docs/tutorial.md").read_text()
        assert_is_part(shown, printed)


def test_the_tutorial(clone, for_pip):
    clone.env |= for_pip
    clone.env["PATH"] = f"{sysconfig.get_path('scripts')}:{clone.env['PATH']}"
    assert_the_tutorial_passes(clone)


@pytest.mark.parametrize(("origin", "python"), [("wheel", "3.10"), ("git", "3.15")])
def test_the_tutorial_on_the_oldest_and_the_newest_python(clone, for_pip, tmp_path, origin, python):
    programs = install_with_dependencies(f"python={python}", tmp_path / "python")
    clone.env |= for_pip | {"PATH": f"{programs}:{clone.env['PATH']}"}
    wanted = package_from(origin, clone, tmp_path)
    assert_the_tutorial_passes(clone, {r"install \.": f"install {wanted}"})
    assert Path(clone.env["HOME"], f"tfci-venv/lib/python{python}/site-packages/tfci").is_dir()


def package_from(origin, clone, folder):
    """What to give pip."""
    if origin == "git":
        return f"git+{clone.root.as_uri()}@{clone.commit()}"
    subprocess.run([*PIP, "wheel", "--no-deps", "-w", folder, clone.root], check=True)
    (wheel,) = folder.glob("tfci-*.whl")
    return wheel


def test_the_readme(repository_copy, tmp_path):
    copy = repository_copy.write({"ci/scripts/wheel.sh": SMALL_WHEEL, "runtime/VERSION": "1.0"})
    copy.commit()
    changes = {"(?m)^ci/test.*": "true", "/tmp/": f"{tmp_path}/"}  # ci/test is what runs this
    # An index may refuse libtpu. The test that is marked with it runs that job.
    changes["(_tpu.* run pycpp)"] = r"\1 --dry-run"
    assert "3 passed" in follow(copy, "README.md", changes)
    assert (tmp_path / "run.zip").exists()
    assert list(copy.root.glob("build_output/published/nightly/*/*.whl"))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_tfci_runs_the_main_job(repository_copy, clone, tmp_path, origin):
    wanted = package_from(origin, clone, tmp_path)
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    subprocess.run([*PIP, "--python", venv, "install", "--no-deps", wanted], check=True)
    # The tutorial's test installs the dependencies too.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(clone.root)

    sources = {path.relative_to(REPOSITORY) for path in (REPOSITORY / "tfci").rglob("*")}
    shipped = {path for path in sources if "__pycache__" not in path.parts}
    assert [path for path in shipped if not (packages / path).exists()] == []
    page = repository_copy.root / "build_output/index.html"
    page.unlink(missing_ok=True)
    given = {"TFCI": "py311,linux_x86", "TFCI_INDEX_HTML_ENABLE": "1"}
    result = finish(repository_copy.start("run", "pycpp", program=[venv / "bin/tfci"], **given))
    assert result.code == 0, result.out + result.err
    assert "//runtime/math:sum_test" in page.read_text()
