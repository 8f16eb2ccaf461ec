"""One thing that differs between two runs."""

from collections.abc import Iterator, Mapping
from typing import Literal, TypeVar

from msgspec import Struct

K = TypeVar("K")
T = TypeVar("T")
DifferenceKind = Literal[
    "source",
    "checkout",
    "variable",
    "command",
    "tool",
    "package",
    "repository",
    "download",
    "image",
    "limit",
    "ref",
    "machine",
    "step",
    "test",
    "artifact",
]
HEADINGS: dict[DifferenceKind, str] = {
    "source": "Source",
    "checkout": "The form of the files",
    "variable": "Variables",
    "command": "Commands",
    "tool": "Tools",
    "package": "Downloaded packages",
    "repository": "Other repositories",
    "download": "Other downloads",
    "image": "Image",
    "limit": "Limits",
    "ref": "Git",
    "machine": "Machine",
    "step": "Steps",
    "test": "Tests",
    "artifact": "Artifacts",
}


class Difference(Struct, frozen=True):
    kind: DifferenceKind
    name: str
    a: str | None  # None if that run has no such thing
    b: str | None
    origin_a: str | None = None  # for a variable, the file and line that set it
    origin_b: str | None = None
    details: tuple[str, ...] = ()


def unequal(a: Mapping[K, T], b: Mapping[K, T]) -> Iterator[tuple[K, T | None, T | None]]:
    return ((name, a.get(name), b.get(name)) for name in {**a, **b} if a.get(name) != b.get(name))


def between(
    kind: DifferenceKind, a: Mapping[str, str | None], b: Mapping[str, str | None]
) -> Iterator[Difference]:
    return (Difference(kind, *each) for each in unequal(a, b))


def on_one_side(a: list[str], b: list[str]) -> tuple[str, ...]:
    return (
        *(f"only A: {item}" for item in a if item not in b),
        *(f"only B: {item}" for item in b if item not in a),
    )
