"""A first job for a CMake project."""

import re
from pathlib import Path

from tfci.config.project import Project
from tfci.config.settings import FAILED_PATTERN_VARIABLE
from tfci.init.proposal import COMPILER, ONLY_BUILD, REPORT, Channel, Proposal
from tfci.util.files import text_if_any

VERSION_FILE = "CMakeLists.txt"


def recognises(project: Project) -> bool:
    """A subfolder has such a file too, but without `project`."""
    return re.search(r"(?im)^\s*project\s*\(", _lists(project.root)) is not None


def propose(project: Project, _: Channel) -> Proposal:
    # CMake 4 refuses projects that were written for versions before 3.5.
    needs_4 = re.search(r"(?i)cmake_minimum_required\s*\(\s*VERSION\s+4", _lists(project.root))
    ctest = (
        f'ctest --test-dir ~/build --output-on-failure --output-junit "$TFCI_OUTPUT_DIR/{REPORT}"'
        f' \\\n  --tests-regex "${{{FAILED_PATTERN_VARIABLE}:-.}}"'
    )
    return Proposal(
        platform_tools=(COMPILER,),
        job_tools=("cmake=4" if needs_4 else "cmake=3", "ninja"),
        steps={
            "build": ["cmake --fresh -G Ninja -S . -B ~/build", "cmake --build ~/build"],
            "test": [f"if {ONLY_BUILD}; then exit; fi", ctest],
        },
    )


def _lists(root: Path) -> str:
    return text_if_any(root / "CMakeLists.txt")
