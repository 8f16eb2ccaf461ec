"""Halving a graph of commits, in which a commit's result also holds for its descendants."""

import bisect
from collections.abc import Iterator, Mapping, Sequence

from tfci.search.evidence import TrialResult


class Bisection:
    """Finds the first bad commit that leads to `top`. Sets of commits are bits of an integer."""

    def __init__(self, parents: Mapping[str, Sequence[str]], top: str) -> None:
        """`parents` lists each commit after its parents. Commits outside it are good."""
        self.top = top
        self._parents = parents
        self._bits = {commit: 1 << number for number, commit in enumerate(parents)}
        self._history: dict[str, int] = {}  # each commit with its ancestors
        for commit, own in parents.items():
            self._history[commit] = self._bits[commit]
            for parent in own:
                self._history[commit] |= self._history.get(parent, 0)
        self._open = self._history[top]
        self._good: list[str] = []
        self._skipped: set[str] = set()

    @property
    def suspects(self) -> list[str]:
        """Oldest first. The last is `top`."""
        return [commit for commit, bit in self._bits.items() if self._open & bit]

    def note(self, commit: str, result: TrialResult) -> None:
        if result == "bad":
            self.top = commit
            self._open &= self._history[commit]
        elif result == "good":
            self._good.append(commit)
            self._open &= ~self._history.get(commit, 0)
        else:
            self._skipped.add(commit)

    def probes(self) -> Iterator[str]:
        """The caller notes each one's result."""
        while probe := self._next():
            yield probe

    def _next(self) -> str | None:
        weights = {each: (self._history[each] & self._open).bit_count() for each in self.suspects}
        # Broken commits come in stretches, so keep as far from them as from the ends.
        walls = sorted({0, len(weights), *(weights[c] for c in self._skipped if c in weights)})

        def distance(commit: str) -> int:
            at = bisect.bisect_left(walls, weights[commit])
            return min(walls[at] - weights[commit], weights[commit] - walls[at - 1])

        untried = (each for each in weights if each != self.top and each not in self._skipped)
        return max(untried, key=distance, default=None)

    def witnesses(self, outside: str) -> list[str]:
        """The nearest good commits that clear the suspects' parents. `outside` clears the rest."""
        suspects = self.suspects
        parents = {parent for each in suspects for parent in self._parents[each]} - {*suspects}

        def witness(parent: str) -> str:
            bit = self._bits.get(parent, 0)
            above = [each for each in self._good if self._history.get(each, 0) & bit]
            return min(above, key=self._bits.__getitem__, default=outside)

        return sorted(set(map(witness, parents))) or [outside]
