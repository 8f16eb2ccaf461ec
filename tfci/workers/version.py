"""This very tfci. Both sides must have the same, since many commits share a version number."""

import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import tfci
from tfci.util.folders import Cache

PACKAGE = Path(tfci.__file__).parent


def own_files() -> Iterator[str]:
    """Their paths within the package."""
    for parent, folders, names in os.walk(PACKAGE):
        folders[:] = sorted({*folders} - {"__pycache__"})
        within = f"{parent}/"[len(str(PACKAGE)) + 1 :]
        yield from (within + name for name in sorted(names) if not name.startswith("."))


@functools.cache
def own_version() -> str:
    digest = hashlib.sha256()
    for name in own_files():
        with open(f"{PACKAGE}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (quicker)
            digest.update(os.fsencode(name) + b"\0" + file.read() + b"\0")
    return f"{tfci.__version__}+{digest.hexdigest()[:12]}"


def own_installation(cache: Cache) -> list[Path]:
    """Its folders, if another machine has put it here."""
    folders = (Path(sys.prefix).resolve(), Path(sys.prefix, "libraries").resolve())
    return [each for each in folders if each.parent == cache.installed]


def own_command() -> list[str]:
    """It finds the same modules as this process, however that was started."""
    folders = [*(each for each in sys.path if each.startswith("/")), str(PACKAGE.parent)]
    start = f"import sys; sys.path[:] = {folders!r}; import tfci.__main__"
    return [sys.executable, "-I", "-c", start]
