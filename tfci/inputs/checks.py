"""Checks on the words of a foreign run. Each raises ValueError."""

import re
from collections.abc import Mapping

from tfci.model.configured import VARIABLE_NAME
from tfci.model.paths import stays_within

TEXT = r"[^\0]*"  # what a process can be given
IMAGE_PIN = r"([\w][\w.:/-]*@)?sha256:[0-9a-f]{64}"


def require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"it has an invalid {what}")


def match(pattern: str, what: str, *values: str | None) -> None:
    require(all(value is None or re.fullmatch(pattern, value) for value in values), what)


def check_paths(what: str, *paths: str) -> None:
    match(TEXT, what, *paths)
    require(all(map(stays_within, paths)), what)


def check_variables(table: Mapping[str, str]) -> None:
    match(VARIABLE_NAME, "variable's name", *table)
    match(TEXT, "value", *table.values())
