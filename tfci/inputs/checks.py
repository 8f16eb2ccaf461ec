"""Checks on the words of a foreign run. Each raises ValueError."""

import re

from tfci.model.paths import stays_within

TEXT = r"[^\0]*"  # what a process can be given


def require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"it has an invalid {what}")


def match(pattern: str, what: str, *values: str | None) -> None:
    require(all(value is None or re.fullmatch(pattern, value) for value in values), what)


def check_paths(what: str, *paths: str) -> None:
    match(TEXT, what, *paths)
    require(all(map(stays_within, paths)), what)
