"""A factor: one thing in which two runs differ, and which a trial can take from either."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from tfci.model.plan import Plan

CauseKind = Literal["commit", "patch", "variable", "tool", "image", "limit", "command", "input"]


class Cause(Struct, frozen=True, kw_only=True):
    kind: CauseKind
    name: str
    good: str | None = None  # None if that run has no such thing
    bad: str | None = None
    flag: str | None = None  # the one option in a variable, to which `good` and `bad` then refer
    origin: str | None = None  # the file and line behind a variable
    details: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()  # several for a range, oldest first

    @property
    def label(self) -> str:
        return f"{self.flag} in {self.name}" if self.flag else self.name


class Factor(Struct, frozen=True):
    cause: Cause
    take: Callable[[Plan], Plan] = lambda plan: plan  # makes a Plan as the bad run in this
    is_from_files: bool = False  # whether a commit may have brought it
