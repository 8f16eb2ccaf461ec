"""Shrinking a set that fails to one from which no member can be left out."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def minimal_set(
    members: Sequence[T],
    fails: Callable[[Sequence[T]], bool],
    suspect: Callable[[Sequence[T]], None],
) -> list[T]:
    """All the members together fail, and none does not. `suspect` hears which are still open."""
    needed: list[T] = []
    rest = list(members)
    while rest and not (needed and fails(needed)):
        # The shortest start of `rest` that fails ends in a member that is needed.
        low, high = 0, len(rest)
        while high - low > 1:
            suspect([*rest[low:high], *needed])
            middle = (low + high) // 2
            low, high = (low, middle) if fails([*rest[:middle], *needed]) else (middle, high)
        needed.insert(0, rest[low])
        rest = rest[:low]
        suspect(needed)
    return pruned(needed, fails)


def pruned(members: Sequence[T], fails: Callable[[Sequence[T]], bool]) -> list[T]:
    """Halving assumes that no member undoes another. This does not."""
    for member in members:
        fewer = [each for each in members if each != member]
        if fails(fewer):
            return pruned(fewer, fails)
    return list(members)
