"""The search itself. It knows commits and factors only by name, and runs nothing."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tfci.search.bisection import Bisection
from tfci.search.evidence import OPPOSITE, BothEndsAreFlaky, Evidence, TrialResult
from tfci.search.minimal import minimal_set, pruned
from tfci.source.history import History

PATIENCE = 8  # runs of an end that does not do what it did. A fair coin gets past that 1 in 256
LEAST_CONFIDENCE = 0.99  # to blame anything once a flake has been seen
_THE_COMMITS = -1  # among the numbers of factors

NoCause = Literal["alike", "flaky", "unconfirmed"]


class State(NamedTuple):
    commit: str
    factors: frozenset[int] = frozenset()  # those that are as in the bad end

    def without(self, factor: int) -> "State":
        return State(self.commit, self.factors - {factor})


class Finding(Struct, frozen=True, kw_only=True):
    failing: State
    commits: tuple[str, ...] = ()  # several if skipped ones hide which
    is_lacking: bool = False  # whether that is a fix, which only the good end has
    before: tuple[State, ...] = ()  # those that pass, and differ from `failing` by the commits
    without: dict[int, TrialResult]  # what leaving out each factor gives
    confidence: float = 0


class Search:
    def __init__(
        self,
        history: History,
        factors: int,
        run: Callable[[State], TrialResult],
        repeat: int | None,
    ) -> None:
        self._history = history
        self.good, self.bad = State(history.good), State(history.bad, frozenset(range(factors)))
        self.evidence = Evidence(run, self.good, self.bad, repeat)
        self.open_commits = history.commits
        self.open_factors = list(range(factors))
        self._checks_left = 0 if repeat == 1 else 2
        self._known: dict[State, TrialResult] = {}  # within a round, each question has one answer

    @property
    def trials_left(self) -> int:
        """A guess, which counts one that is about to run."""
        ends = sum(not self.evidence.counts[each].total() for each in {self.good, self.bad})
        halvings = math.ceil(math.log2(max(len(self.open_commits) + len(self.open_factors), 1)))
        alone = len(self.open_factors) > 1
        return max((ends + halvings + alone + self._checks_left) * self.evidence.runs_needed(), 1)

    def conclude(self, patience: int) -> Finding | NoCause:
        evidence = self.evidence
        try:
            shown = [
                evidence.insist(self.bad, "bad", patience),
                evidence.insist(self.good, "good", patience),
            ]
            if not all(shown):
                ends = (evidence.counts[self.good], evidence.counts[self.bad])
                is_alike = all(s["good"] for s in ends) or all(s["bad"] for s in ends)
                return "alike" if is_alike else "unconfirmed"
            while (finding := self._round()) is None:
                pass
        except BothEndsAreFlaky:
            return "flaky"
        if evidence.is_flaky and finding.confidence < LEAST_CONFIDENCE:
            return "flaky"
        return finding

    def _round(self) -> Finding | None:
        """None if a flake misled it. The next round starts with all that was seen."""
        evidence = self.evidence
        self.open_commits, self.open_factors = self._history.commits, sorted(self.bad.factors)
        evidence.verdict(self.good), evidence.verdict(self.bad)
        self._known = {self.good: "good", self.bad: "bad"}
        stance = evidence.stance
        finding = self._find(self._failing_commit_alone() or self.bad)
        if evidence.stance != stance:
            return None
        failing = finding.failing
        passing = [failing.without(f) for f, got in finding.without.items() if got == "good"]
        self._checks_left = min(self._checks_left, 1)
        confidence = evidence.confirm(failing, [*finding.before, *passing] or [self.good])
        return None if confidence is None else replace(finding, confidence=confidence)

    def _failing_commit_alone(self) -> State | None:
        """While commits outnumber factors, halving them tells more than trying the factors."""
        history = self._history
        if history.bad not in history.toward_bad or not self.bad.factors:
            return None
        bisection = Bisection(history.toward_bad, history.bad)
        for commit in bisection.probes():
            self.open_commits = bisection.suspects
            if len(self.open_commits) <= len(self.bad.factors):
                break
            if (result := self._verdict(State(commit))) != "good":
                return State(commit) if result == "bad" else None
            bisection.note(commit, result)
        return None

    def _verdict(self, state: State) -> TrialResult:
        if state not in self._known:
            self._known[state] = self.evidence.verdict(state)
        return self._known[state]

    def _fails(self, state: State) -> bool:
        return self._verdict(state) == "bad"

    def _find(self, failing: State) -> Finding:
        def state_of(members: Sequence[int]) -> State:
            commit = failing.commit if _THE_COMMITS in members else self.good.commit
            return State(commit, frozenset(members) - {_THE_COMMITS})

        def suspect(members: Sequence[int]) -> None:
            self.open_commits = self._history.commits if _THE_COMMITS in members else []
            self.open_factors = sorted(state_of(members).factors)

        members = [_THE_COMMITS] * (failing.commit != self.good.commit) + sorted(failing.factors)
        needed = minimal_set(members, lambda m: self._fails(state_of(m)), suspect)
        suspect(needed)
        finding = Finding(failing=state_of(needed), without={})
        if _THE_COMMITS in needed:
            finding = self._among_commits(finding.failing)
        commit, factors = finding.failing
        kept = pruned(
            sorted(factors), lambda m: self._verdict(State(commit, frozenset(m))) == "bad"
        )
        if len(kept) < len(factors):
            return self._find(State(commit, frozenset(kept)))
        without = {each: self._verdict(finding.failing.without(each)) for each in kept}
        # Factors that run only together get past `pruned`, also if they are all innocent.
        decisive = State(commit, frozenset(each for each in kept if without[each] == "good"))
        if 0 < len(decisive.factors) < len(kept) - 1 and self._fails(decisive):
            return self._find(decisive)
        return replace(finding, without=without)

    def _among_commits(self, failing: State) -> Finding:
        history, factors = self._history, failing.factors
        # Factors that the old code cannot run with would have every old commit tried and skipped.
        needs_newer_code = self._verdict(State(history.good, factors)) == "skip"

        def verdict(commit: str) -> TrialResult:
            result = self._verdict(State(commit, factors))
            return "good" if result == "skip" and needs_newer_code else result

        commit, floor = failing.commit, history.good
        for base in history.bases if commit in history.toward_bad else ():
            if (result := verdict(base)) == "bad":
                commit = base
            elif result == "good":
                floor = base
        is_lacking = commit not in history.toward_bad
        if is_lacking:
            bisection = Bisection(history.toward_good, history.good)
            bisection.note(commit, "good")
        else:
            bisection = Bisection(history.toward_bad, commit)
            for earlier in bisection.suspects:
                if self._known.get(State(earlier, factors)) == "good":
                    bisection.note(earlier, "good")
        self.open_commits = bisection.suspects
        for probe in bisection.probes():
            bisection.note(probe, OPPOSITE[verdict(probe)] if is_lacking else verdict(probe))
            self.open_commits = bisection.suspects

        if is_lacking:
            commit, passing = bisection.witnesses(commit)[0], [bisection.top]
        else:
            commit, passing = bisection.top, bisection.witnesses(floor)
        before = (State(each, factors) for each in passing)
        return Finding(
            failing=State(commit, factors),
            commits=tuple(bisection.suspects),
            is_lacking=is_lacking,
            before=tuple(each for each in before if self._verdict(each) == "good"),
            without={},
        )
