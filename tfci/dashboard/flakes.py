"""Telling a flaky test from one that commits break and fix. See docs/reference/dashboard.md."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby

from msgspec.structs import replace

from tfci.dashboard.result_history import Result, TestHistory
from tfci.dashboard.summary import Summary

_SURPRISE_OF_A_BREAK = math.log(200)  # failures in a row that a flake gives only once in 200 times
_SCATTERED = 2  # a spell of failures that ended counts 1 if it had one run, 1/2 if two, and so on


def evidence_of_a_flake(cells: Sequence[Sequence[Result]], *, by_scatter: bool) -> str | None:
    """`cells` has one test's results in each cell where it was troubled."""
    # A build that breaks is not the test's doing.
    cells = [[each for each in cell if each.status != "failed_to_build"] for cell in cells]
    ran = [each for cell in cells for each in cell]
    if retried := sum(each.status == "flaky" for each in ran):
        return f"passed only on a retry in {retried} of {len(ran)} runs"
    passed = {each.run.inputs for each in ran if not each.failed}
    if any(each.run.inputs in passed for each in ran if each.failed):
        return "passed and failed with the same files, variables and tools"
    if by_scatter and _scatter(cells) >= _SCATTERED:
        return f"failed here and there, in {sum(each.failed for each in ran)} of {len(ran)} runs"
    return None


def _scatter(cells: Sequence[Sequence[Result]]) -> float:
    """A commit that failed in every cell explains those failures, if there are several cells."""
    runs = Counter(commit for cell in cells for commit in {each.run.commit for each in cell})
    cleared = {each.run.commit for cell in cells for each in cell if not each.failed}
    weights = {
        spell[0].run.commit or spell[0].run.id: 1 / len(spell)
        for cell in cells
        for spell in _ended_spells(cell)
        if runs[spell[0].run.commit] == 1 or spell[0].run.commit in cleared
    }
    return sum(weights.values())


def _ended_spells(results: Sequence[Result]) -> Iterator[list[Result]]:
    spells = [[*spell] for _, spell in groupby(results, lambda each: each.failed)]
    return (spell for spell in spells[:-1] if spell[0].failed)


def is_too_steady(failing: Sequence[TestHistory], troubled_cells: int) -> bool:
    """Whether failures that began together have gone on for longer than a flake's would."""
    if any(each.recent[-1].status == "failed_to_build" for each in failing):
        return True
    surprises = [_surprise(each) * len(each.streak) for each in failing]
    return _together(surprises, troubled_cells) > _SURPRISE_OF_A_BREAK


def without_leading_flakes(
    cells: Sequence[TestHistory], places: Mapping[str, int]
) -> list[TestHistory]:
    """A flaky test that failed in one cell just before it broke in several did not break then."""
    surprises = {each: _surprise(each) for each in cells if each.streak}

    def streaks_from(place: int) -> dict[TestHistory, list[Summary]]:
        found = {}
        for each, surprise in surprises.items():
            rest = [run for run in each.streak if places[run.id] >= place]
            lead = surprise * (len(each.streak) - len(rest))
            passed_at = places[each.before.id] if each.before else -1
            if rest and passed_at < place and lead <= _SURPRISE_OF_A_BREAK:
                found[each] = rest
        return found

    def weight(streaks: dict[TestHistory, list[Summary]]) -> float:
        return _together([surprises[it] * len(runs) for it, runs in streaks.items()], len(cells))

    beginnings = sorted({places[each.streak[0].id] for each in surprises})
    best = max(map(streaks_from, beginnings), key=weight, default={})
    return [replace(each, streak=best[each]) if each in best else each for each in cells]


def _together(surprises: Sequence[float], cells: int) -> float:
    """That of the cells which tell most. Among many cells, some fail together by chance."""
    totals = enumerate(accumulate(sorted(surprises, reverse=True)), start=1)
    return max((total - math.log(math.comb(cells, count)) for count, total in totals), default=0)


def before_the_streak(history: TestHistory) -> list[Result]:
    in_streak = {run.id for run in history.streak}
    return [each for each in history.recent if each.run.id not in in_streak]


def _surprise(history: TestHistory) -> float:
    """At one failure: minus the logarithm of its chance, by Laplace's rule of succession."""
    earlier = [each for each in before_the_streak(history) if each.status != "failed_to_build"]
    return math.log((len(earlier) + 2) / (sum(each.status != "passed" for each in earlier) + 1))
