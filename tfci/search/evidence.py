"""What trials have shown of each state, and how often one has to run before it is believed."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, Literal, TypeVar

S = TypeVar("S", bound=Hashable)
TrialResult = Literal["good", "bad", "skip"]

OPPOSITE: dict[TrialResult, TrialResult] = {"good": "bad", "bad": "good", "skip": "skip"}
MOST_RUNS = 40  # of one state, unless the user asks for more
_DOUBT_ON_THE_WAY = 0.05  # `confirm` catches a wrong turn
_DOUBT_IN_THE_END = 0.001


class BothEndsAreFlaky(Exception):
    """Then no single result proves anything."""


class Evidence(Generic[S]):
    def __init__(
        self, run: Callable[[S], TrialResult], good: S, bad: S, repeat: int | None
    ) -> None:
        self.counts: defaultdict[S, Counter[TrialResult]] = defaultdict(Counter)
        self._run = run
        self._good, self._bad = good, bad
        self._repeat = repeat
        self._last: TrialResult | None = None

    @property
    def is_flaky(self) -> bool:
        return any(map(self._wavers, list(self.counts)))

    @property
    def _proof(self) -> TrialResult:
        """The result that settles a state at once: a failure, unless the good end has them too."""
        return "good" if self._wavers(self._good) else "bad"

    @property
    def stance(self) -> tuple[bool, TrialResult]:
        """Verdicts from before it changed are void."""
        return self.is_flaky, self._proof

    def _wavers(self, state: S) -> bool:
        return bool(self.counts[state]["good"] and self.counts[state]["bad"])

    def _sample(self, state: S) -> None:
        self._last = self._run(state)
        self.counts[state][self._last] += 1
        if self._wavers(self._good) and self._wavers(self._bad):
            raise BothEndsAreFlaky

    def insist(self, state: S, wanted: TrialResult, patience: int) -> bool:
        """Whether the state gives that result at all."""
        seen = self.counts[state]
        while not seen[wanted] and seen.total() < patience and seen["skip"] < 2:
            self._sample(state)
        return seen[wanted] > 0

    def verdict(self, state: S) -> TrialResult:
        seen = self.counts[state]
        while not seen[self._proof]:
            other = OPPOSITE[self._proof]
            if seen[other] >= self.runs_needed():
                return other
            if seen["skip"] > seen[other]:
                return "skip"
            self._sample(state)
        return self._proof

    def runs_needed(self) -> int:
        """For a state that gives no proof."""
        needed = 1
        if self.is_flaky:
            proven = [seen for seen in self.counts.values() if seen[self._proof]]
            hits = sum(seen[self._proof] for seen in proven)
            rate = (hits + 1) / (sum(seen["good"] + seen["bad"] for seen in proven) + 2)
            needed = min(math.ceil(math.log(_DOUBT_ON_THE_WAY, 1 - rate)), MOST_RUNS)
        return max(needed, self._repeat or 1)

    def confirm(self, failing: S, passing: Sequence[S]) -> float | None:
        """The confidence that they really differ, or None if running them again showed an error."""
        expected: dict[S, TrialResult] = {failing: "bad", **dict.fromkeys(passing, "good")}
        if self.is_flaky:  # one that every state has shows at the steady end too
            expected |= {self._good: "good"} if self._proof == "bad" else {self._bad: "bad"}
        least = self._repeat or 2

        def beliefs() -> tuple[object, ...]:
            return self.stance, *(self.counts[each][self._proof] > 0 for each in expected)

        before = beliefs()
        while beliefs() == before:
            # The same result twice in a row exposes a flake that alternates.
            state = min(expected, key=lambda s: (self.counts[s].total(), expected[s] != self._last))
            runs, doubt = self.counts[state].total(), self._doubt(failing, passing)
            is_settled = not self.is_flaky or doubt <= _DOUBT_IN_THE_END or runs >= MOST_RUNS
            if runs >= least and is_settled:
                return 1 - doubt
            self._sample(state)
        return None

    def _doubt(self, failing: S, passing: Sequence[S]) -> float:
        proof, other = self._proof, OPPOSITE[self._proof]
        pairs = [(failing, each) if proof == "bad" else (each, failing) for each in passing]
        chances = (
            _chance_of_none(self.counts[a][proof], self.counts[a][other], self.counts[b][other])
            for a, b in pairs
        )
        return min(sum(chances), 1)


def _chance_of_none(hits: int, misses: int, runs: int) -> float:
    """Of no hit in so many more runs, by Laplace's rule of succession."""
    return math.prod((misses + 1 + n) / (hits + misses + 2 + n) for n in range(runs))
