import os
import re
import shutil

import pytest
from support.manual import copy_sources
from support.project import REPOSITORY


@pytest.fixture
def for_pip(tmp_path):
    """The developer's index, and the versions that this repository pins."""
    pins = re.findall(r"(?m)^(\w.*?) *\\$", (REPOSITORY / "ci/requirements.txt").read_text())
    (tmp_path / "pins.txt").write_text("\n".join(pins))
    own = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
    return own | {"PIP_CONSTRAINT": str(tmp_path / "pins.txt"), "PIP_NO_COMPILE": "0"}


@pytest.fixture
def clone(project, toolchain_cache):
    """Of tfci's repository, as far as the manual needs it."""
    shutil.rmtree(project.root / "ci")
    copy_sources(project.root)
    project.env["XDG_CACHE_HOME"] = str(toolchain_cache)
    return project
