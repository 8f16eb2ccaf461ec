"""A factor: one thing in which two runs differ, and which a trial can take from either."""

from typing import Literal

from msgspec import Struct

from tfci.model.downloads import Package

CauseKind = Literal[
    "commit",
    "patch",
    "variable",
    "tool",
    "image",
    "limit",
    "command",
    "input",
    "ref",
    "checkout",
    "package",
    "repository",
    "download",
    "service",
]


class Cause(Struct, frozen=True, kw_only=True):
    kind: CauseKind
    name: str
    good: str | None = None  # None if that run has no such thing
    bad: str | None = None
    flag: str | None = None  # the one option in a variable, to which `good` and `bad` then refer
    origin: str | None = None  # the file and line behind a variable
    details: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()  # several for a range, oldest first
    ecosystem: str | None = None  # of a package

    @property
    def label(self) -> str:
        return f"{self.flag} in {self.name}" if self.flag else self.name


class Factor(Struct, frozen=True):
    cause: Cause
    is_from_files: bool = False  # whether a commit may have brought it
    variables: tuple[str, ...] = ()  # those that go with it, and so are no factors themselves
    part: int | None = None  # which option it is, within a variable
    offers: tuple[Package, ...] = ()  # what an index then has, though a job need not take it
