"""Which of a cell's tests are flaky or failing, from its recent runs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Literal

from msgspec import Struct

from tfci.dashboard.cells import CellHistory
from tfci.dashboard.folder import SiteFolder
from tfci.dashboard.summary import FAILING_TESTS, Summary
from tfci.model.record import TestStatus

RECENT_RUNS = 30
FLIPS_OF_A_FLAKY_TEST = 3  # breaking a test and fixing it makes two

TroubleKind = Literal["newly failing", "flaky", "still failing"]
Results = Sequence[tuple[Summary, TestStatus]]  # oldest first


class Trouble(Struct, frozen=True):
    kind: TroubleKind
    label: str
    cell: CellHistory
    why: str
    results: Results


def troubles_of(cell: CellHistory, site: SiteFolder) -> Iterator[Trouble]:
    runs = [run for run in cell.runs if run.results][-RECENT_RUNS:]
    if not any(run.has_troubled_tests for run in runs):
        return
    saved = {name: site.results(name) for name in {run.results for run in runs}}
    troubled = (*FAILING_TESTS, "flaky")
    labels = {label for each in saved.values() for label in each if each[label] in troubled}
    for label in sorted(labels):
        statuses = ((run, saved[run.results].get(label, "skipped")) for run in runs)
        results = [(run, status) for run, status in statuses if status != "skipped"]
        if why := _why_flaky(results):
            yield Trouble("flaky", label, cell, why, results)
        if saved[runs[-1].results].get(label) in FAILING_TESTS:
            since = list(takewhile(lambda each: each[1] in FAILING_TESTS, results[::-1]))[-1][0]
            kind: TroubleKind = "still failing" if since is runs[0] else "newly failing"
            yield Trouble(kind, label, cell, _since(since, kind), results)


def _since(run: Summary, kind: TroubleKind) -> str:
    if kind == "still failing":
        return f"in each run since {run.date}"
    return f"since {run.date}" + (f", at {run.commit[:7]} {run.subject}" if run.commit else "")


def _why_flaky(results: Results) -> str | None:
    # A build that breaks is not the test's doing.
    ran = [(run, status) for run, status in results if status != "failed_to_build"]
    if retried := sum(status == "flaky" for _, status in ran):
        return f"passed only on a retry in {retried} of {len(ran)} runs"
    passed = {run.inputs for run, status in ran if status == "passed"}
    if any(run.inputs in passed for run, status in ran if status != "passed"):
        return "passed and failed with the same files, variables and tools"
    flips = sum(a != b for a, b in pairwise(status == "passed" for _, status in ran))
    if flips >= FLIPS_OF_A_FLAKY_TEST:
        return f"changed its result {flips} times in {len(ran)} runs"
    return None
