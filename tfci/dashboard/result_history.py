"""One test's results in one cell of a branch. A step that fails by itself counts as a test."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from tfci.dashboard.branches import CellOnBranch
from tfci.dashboard.summary import FAILING_TESTS, STEP, Summary
from tfci.model.record import TestStatus

RECENT_RUNS = 30

ResultsOf = Callable[[Summary], Mapping[str, TestStatus]]


class Result(NamedTuple):
    run: Summary
    status: TestStatus

    @property
    def failed(self) -> bool:
        return self.status in FAILING_TESTS


class TestHistory(Struct, frozen=True, eq=False):
    key: str  # as in a run's results
    on: CellOnBranch
    recent: list[Result]  # oldest first
    streak: list[Summary]  # the runs in which it has failed since `before`, if it fails now
    before: Summary | None  # the last run without this failure, if there is one

    @property
    def last_troubled(self) -> Summary:
        return next(each.run for each in reversed(self.recent) if each.status != "passed")


def troubled_tests(on: CellOnBranch, results_of: ResultsOf) -> Iterator[TestHistory]:
    """Those that failed, or passed only on a retry, in the cell's recent runs."""
    runs = on.decided[-RECENT_RUNS:]
    distinct = {run.results: run for run in runs if run.has_troubled_tests}.values()
    keys = {
        key
        for run in distinct
        for key, status in results_of(run).items()
        if status not in ("passed", "skipped")
    }
    for key in sorted(keys):
        recent = [Result(run, results_of(run).get(key, "skipped")) for run in runs]
        streak, before = _streak(key, on, results_of) if recent[-1].failed else ([], None)
        known = [each for each in recent if each.status != "skipped"]
        yield TestHistory(key, on, known, streak, before)


def last_passes(history: TestHistory, results_of: ResultsOf) -> Iterator[Summary]:
    """The runs between its failure and the one before, newest first."""
    if history.before:
        yield history.before
        runs = history.on.decided
        for run in reversed(runs[: runs.index(history.before)]):
            if results_of(run).get(history.key) in FAILING_TESTS:
                return
            yield run


def _streak(
    key: str, on: CellOnBranch, results_of: ResultsOf
) -> tuple[list[Summary], Summary | None]:
    """A test that does not build, and one that runs and fails, have two different failures."""
    is_unbuilt = results_of(on.decided[-1])[key] == "failed_to_build"
    streak: list[Summary] = []
    for run in reversed(on.decided):
        status = results_of(run).get(key, "skipped")
        if status == "skipped" or (status == "failed_to_build" and not is_unbuilt):
            continue
        if status not in FAILING_TESTS or (is_unbuilt and status != "failed_to_build"):
            return streak[::-1], run
        streak.append(run)
    earlier = on.decided[: on.decided.index(streak[-1])]
    is_new_here = earlier and _ran_without(key, earlier[-1], results_of)
    return streak[::-1], earlier[-1] if is_new_here else None


def _ran_without(key: str, run: Summary, results_of: ResultsOf) -> bool:
    """Whether the run got as far as its tests, and this was not yet among them."""
    results = results_of(run)
    passed = (each for each, status in results.items() if status == "passed")
    has_other_tests = any(not each.startswith(STEP) for each in passed)
    return run.status == "passed" or (key not in results and has_other_tests)
