"""A project's version, from a file that holds just that or from its build system's own."""

import re
from pathlib import Path

from tfci.util.files import text_if_any

# In each, the first group is the version.
_DECLARATIONS = {
    "pyproject.toml": r"(?ms)^\[(?:project|tool\.poetry)\](?:(?!^\[).)*?"
    r"""^version\s*=\s*["'](.*?)["']""",
    "Cargo.toml": r"""(?ms)^\[(?:workspace\.)?package\](?:(?!^\[).)*?"""
    r"""^version\s*=\s*["'](.*?)["']""",
    "CMakeLists.txt": r"""(?im)^\s*project\s*\([^)]*?\bVERSION\s+"?([\d.]+)""",
    "MODULE.bazel": r"""(?m)^module\s*\([^)]*?\bversion\s*=\s*["'](.*?)["']""",
}


def read_version(path: Path) -> str:
    """Empty if the file declares none."""
    text = text_if_any(path)
    if path.name not in _DECLARATIONS:
        return text.strip()
    found = re.search(_DECLARATIONS[path.name], text)
    return found[1] if found else ""
