"""A branch's failures: the one model behind the overview, History, runs' pages and the JSON."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, takewhile
from typing import Literal

from msgspec import Struct

from tfci.dashboard.branches import Branch, days_between
from tfci.dashboard.flakes import (
    before_the_streak,
    evidence_of_a_flake,
    is_too_steady,
    without_leading_flakes,
)
from tfci.dashboard.result_history import ResultsOf, TestHistory, last_passes, troubled_tests
from tfci.dashboard.summary import STEP, Summary
from tfci.replay.why_reports import WhyReport

NEW_FOR_DAYS = 3

FailureState = Literal["new", "old", "flaky"]
STATES: tuple[FailureState, ...] = ("new", "old", "flaky")
Reports = Mapping[str, Sequence[WhyReport]]  # by the id of the run that failed


class Failure(Struct, frozen=True, kw_only=True):
    """One test that began to fail at one time, or that is flaky."""

    state: FailureState
    cells: list[TestHistory]
    first: Summary | None = None  # a flake is never tied to a run, and so never to a commit
    before: Summary | None = None  # the last run without it in the cell of `first`
    flakiness: str | None  # the evidence. A break has it if the test was flaky before
    report: WhyReport | None = None

    @property
    def is_step(self) -> bool:
        return self.cells[0].key.startswith(STEP)

    @property
    def name(self) -> str:
        return self.cells[0].key.removeprefix(STEP)


class FailureFinder(Struct, frozen=True):
    results_of: ResultsOf
    reports: Reports
    as_of: str
    known_flakes: dict[tuple[str, str], str] = {}  # the default branch's, which comes first

    def on(self, branch: Branch) -> list[Failure]:
        """New ones first, then old ones, each the latest first; flakes come last."""
        by_test: dict[tuple[str, str], list[TestHistory]] = {}
        for on in branch.cells:
            for each in troubled_tests(on, self.results_of):
                # Steps of two jobs have no more in common than their name.
                job = on.cell.job if each.key.startswith(STEP) else ""
                by_test.setdefault((job, each.key), []).append(each)
        found = [it for test, cells in by_test.items() for it in self._of(test, cells, branch)]

        def rank(each: Failure) -> tuple[int, int, str]:
            place = branch.places[each.first.id] if each.first else 0
            is_failing = any(cell.streak for cell in each.cells)
            return STATES.index(each.state), -place - is_failing, each.name

        return sorted(found, key=rank)

    def _of(
        self, test: tuple[str, str], cells: list[TestHistory], branch: Branch
    ) -> Iterator[Failure]:
        def evidence(leaving_out: Sequence[TestHistory]) -> str | None:
            results = [before_the_streak(c) if c in leaving_out else c.recent for c in cells]
            # Where people try things out, failures that come and go are their own work.
            by_scatter = branch.is_default and not branch.has_edits
            own = evidence_of_a_flake(results, by_scatter=by_scatter)
            return own or self.known_flakes.get(test)

        if evidence(cells):
            cells = without_leading_flakes(cells, branch.places)
        groups = _by_beginning([each for each in cells if each.streak], branch.places)
        reports = [self._report_on(group) for group in groups]
        breaks = [
            group
            for group, report in zip(groups, reports, strict=True)
            if (report and report.causes) or is_too_steady(group, len(cells))
        ]
        flakiness = evidence([each for group in breaks for each in group])
        if any(report and report.conclusion == "flaky" for report in reports):
            flakiness = flakiness or "passed and failed on equal inputs in the trials of tfci why"
        for group in groups:
            if group in breaks or not flakiness:
                first, before = _seen_first(group, [] if flakiness else cells, branch.places)
                is_new = before and days_between(first.date, self.as_of) <= NEW_FOR_DAYS
                yield Failure(
                    state="new" if is_new else "old",
                    cells=group,
                    first=first,
                    before=before,
                    flakiness=flakiness,
                    report=self._report_on(group, first, before),
                )
        rest = [each for each in cells if not any(each in group for group in breaks)]
        if flakiness and rest:
            yield Failure(state="flaky", cells=rest, flakiness=flakiness)
        if flakiness and branch.is_default:
            self.known_flakes[test] = flakiness

    def _report_on(
        self,
        group: Sequence[TestHistory],
        first: Summary | None = None,
        before: Summary | None = None,
    ) -> WhyReport | None:
        """The one that says most about this very test, and about this beginning of its failure."""
        key = group[0].key
        about_it = [
            report
            for run in chain([first] if first else [], *(cell.streak for cell in group))
            for report in self.reports.get(run.id, ())
            if (not report.tests if key.startswith(STEP) else key in report.tests)
        ]
        if about_it and group[0].before:
            # Against another cell, or from before an earlier break, trials find another cause.
            goods = {run.id for cell in group for run in last_passes(cell, self.results_of)}
            about_it = [
                it for it in about_it if it.good in goods or (before and it.good == before.id)
            ]
        return max(about_it, key=lambda each: each.weight, default=None)


def _by_beginning(failing: list[TestHistory], places: Mapping[str, int]) -> list[list[TestHistory]]:
    """Cells go together unless one of them still passed where another had begun to fail.

    A group's first cell shows best what changed, and is the easiest to search on any machine.
    """

    def bounds(each: TestHistory) -> tuple[int, int]:
        return places[each.streak[0].id], places[each.before.id] if each.before else -1

    def rank(each: TestHistory) -> tuple[int, int, bool, bool]:
        first, before = bounds(each)
        return first, -before, each.streak[0].has_gpus, bool(each.before and each.before.is_red)

    groups: list[list[TestHistory]] = []
    for each in sorted(failing, key=rank):
        first, before = bounds(each)
        began = [bounds(group[0])[0] for group in groups]
        fitting = (g for g, at in zip(groups, began, strict=True) if before < at or first == at)
        if group := next(fitting, None):
            group.append(each)
        else:
            groups.append([each])
    return groups


def _seen_first(
    group: Sequence[TestHistory], cells: Sequence[TestHistory], places: Mapping[str, int]
) -> tuple[Summary, Summary | None]:
    """A cell where it is fixed by now may have met the failure while these cells did not run."""
    first, before = group[0].streak[0], group[0].before
    for each in (each for each in cells if before and each not in group):
        earlier = [it for it in each.recent if places[it.run.id] <= places[first.id]]
        spell = [*takewhile(lambda it: it.failed, reversed(earlier))]
        if before and spell and spell != earlier[::-1]:
            began, passed = spell[-1].run, earlier[-len(spell) - 1].run
            if places[before.id] < places[began.id] < places[first.id]:
                first, before = began, passed
    return first, before
