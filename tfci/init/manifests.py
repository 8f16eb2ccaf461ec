"""Reading the files in which a project describes itself."""

import json
from pathlib import Path
from typing import Any

import tomli

from tfci.util.errors import UsageError

_INSTALLED = {"node_modules", "site-packages", "target", "venv"}


def text_of(path: Path) -> str:
    """Empty if there is no such file."""
    try:
        return path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except UnicodeDecodeError:
        raise UsageError(f"{path.name} is not UTF-8", "save it as UTF-8.") from None


def toml_of(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(text_of(path))
    except (tomli.TOMLDecodeError, RecursionError) as problem:
        raise unreadable(path.name, problem) from None


def json_of(path: Path) -> Any:
    try:
        return json.loads(text_of(path) or "{}")
    except (ValueError, RecursionError) as problem:
        raise unreadable(path.name, problem) from None


def within(document: Any, *keys: str) -> dict[str, Any]:
    """The table below these keys. Empty if there is none."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def files_near_the_top(root: Path, pattern: str) -> list[Path]:
    """Without those of installed packages."""
    found = (path for depth in range(4) for path in root.glob("[!.]*/" * depth + pattern))
    return [path for path in found if _INSTALLED.isdisjoint(path.relative_to(root).parts)]


def unreadable(what: str, problem: Exception) -> UsageError:
    return UsageError(f"cannot read {what}: {problem}", "correct that, and run `tfci init` again.")
