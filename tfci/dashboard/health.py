"""How a site's branches stand, and the JSON form of that."""

import functools
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Literal

from msgspec import Struct

from tfci.dashboard.branches import (
    Branch,
    CellOnBranch,
    CellState,
    branches_of,
    default_branch,
    newest_date,
)
from tfci.dashboard.cells import CellHistory
from tfci.dashboard.failures import Failure, FailureFinder, FailureState, Reports
from tfci.dashboard.folder import SiteFolder
from tfci.dashboard.result_history import ResultsOf, TestHistory
from tfci.dashboard.summary import Summary
from tfci.model.record import TestStatus
from tfci.replay.why_reports import WhyReport
from tfci.source.git import Repository
from tfci.util import clock
from tfci.util.fingerprint import fingerprint

HEALTH_FORMAT = 1
_RESULTS_KEPT_IN_MEMORY = 64
_MOST_COMMITS = 100_000


class CellHealth(Struct, frozen=True):
    """On the first branch that has the cell."""

    branch: Branch
    on: CellOnBranch
    strips: list[tuple[Failure, TestHistory]] = []

    @property
    def is_stale(self) -> bool:
        return self.on.state == "stale"

    @property
    def version(self) -> str:
        """What its page shows, and its own runs do not decide."""
        told = [(f.name, f.state, f.flakiness, f.first, f.before, f.report) for f, _ in self.strips]
        return fingerprint(self.branch.page("index"), self.is_stale, len(self.on.runs), told)


class Health(Struct, frozen=True):
    as_of: str  # the date of the newest run
    branches: list[tuple[Branch, list[Failure]]]  # the default one first
    results_of: ResultsOf

    def of_cells(self) -> dict[str, CellHealth]:
        """By the cell's name. One that has only replays is not among them."""
        found: dict[str, CellHealth] = {}
        for branch, failures in reversed(self.branches):
            found |= {on.cell.name: CellHealth(branch, on) for on in branch.cells}
            for failure in failures:
                for each in failure.cells:
                    found[each.on.cell.name].strips.append((failure, each))
        return found


class ListedFailure(Struct, frozen=True, kw_only=True):
    test: str
    kind: Literal["test", "step"]
    state: FailureState
    cells: list[str]
    first_commit: str | None
    first_date: str | None
    first_run: str | None
    last_good_run: str | None
    flakiness: str | None
    why: WhyReport | None


class ListedCell(Struct, frozen=True, kw_only=True):
    name: str
    state: CellState
    run: str


class HealthList(Struct, frozen=True, kw_only=True):
    """Of the default branch, as in `tfci dashboard --json` and in a site's tfci-health.json."""

    format: int = HEALTH_FORMAT
    branch: str | None
    as_of: str
    cells: list[ListedCell]
    failures: list[ListedFailure]


def health_of(
    cells: Sequence[CellHistory],
    site: SiteFolder,
    reports: Reports,
    named: str | None,
    repository: Repository | None,
) -> Health:
    read = functools.lru_cache(_RESULTS_KEPT_IN_MEMORY)(site.results)

    def results_of(run: Summary) -> Mapping[str, TestStatus]:
        return read(run.results) if run.results else {}

    as_of = newest_date(cells, str(clock.now().date() + timedelta(1)))
    is_any_detached = any(run.commit and not run.branch for cell in cells for run in cell.runs)
    on_default: set[str] = set()
    if repository and is_any_detached:
        named, on_default = _commits_of_the_default(repository, cells, named)
    finder = FailureFinder(results_of, reports, as_of)
    branches = branches_of(cells, as_of, named, on_default)
    return Health(as_of, [(each, finder.on(each)) for each in branches], results_of)


def _commits_of_the_default(
    repository: Repository, cells: Sequence[CellHistory], named: str | None
) -> tuple[str | None, set[str]]:
    """GitLab checks a commit out without its branch. The name is None if no run is on it."""
    for name in filter(None, [named] if named else [default_branch(cells, None), "main", "master"]):
        refs = [f"refs/remotes/origin/{name}", f"refs/heads/{name}"]
        options = ("--first-parent", f"--max-count={_MOST_COMMITS}", "--ignore-missing")
        commits = {*repository.git("rev-list", *options, *refs, "--", check=False).split()}
        if any(run.commit in commits for cell in cells for run in cell.runs):
            return name, commits
    return named, set()


def listed(health: Health) -> HealthList:
    branch, failures = health.branches[0]
    return HealthList(
        branch=branch.name or None,
        as_of=health.as_of,
        cells=[
            ListedCell(name=on.cell.title, state=on.state, run=on.latest.id) for on in branch.cells
        ],
        failures=[*map(_listed_failure, failures)],
    )


def _listed_failure(failure: Failure) -> ListedFailure:
    first, before = failure.first, failure.before
    return ListedFailure(
        test=failure.name,
        kind="step" if failure.is_step else "test",
        state=failure.state,
        cells=[
            cell.title for cell in sorted((c.on.cell for c in failure.cells), key=lambda c: c.order)
        ],
        first_commit=(first.commit or None) if first else None,
        first_date=first.date if first else None,
        first_run=first.id if first else None,
        last_good_run=before.id if before else None,
        flakiness=failure.flakiness,
        why=failure.report,
    )
