"""The common programs that a project's tests name, which a lean toolchain would lack."""

import re
from pathlib import Path

from tfci.init.manifests import files_near_the_top

# Each with its package.
_PROGRAMS = {name: name for name in ("curl", "less", "make", "patch", "rsync", "unzip")}
_PROGRAMS |= {"ps": "procps-ng", "pgrep": "procps-ng", "ssh-keygen": "openssh"}
_QUOTED = re.compile(rf"""["'`]({"|".join(_PROGRAMS)})(?: -|["'`])""".encode())
_CODE = (".py", ".rs", ".go", ".js", ".mjs", ".ts", ".c", ".cc", ".cpp")
_MOST_FILES, _MOST_BYTES = 2000, 1 << 20


def packages_for_tests(root: Path) -> set[str]:
    """A test may not say that one is missing, as when a pager just shows nothing."""
    code = (path for path in files_near_the_top(root, "*") if path.suffix in _CODE)
    tests = [path for path in code if "test" in str(path.relative_to(root)) and path.is_file()]
    found: set[str] = set()
    for path in sorted(tests)[:_MOST_FILES]:
        with path.open("rb") as file:
            found |= {_PROGRAMS[name.decode()] for name in _QUOTED.findall(file.read(_MOST_BYTES))}
    return found
