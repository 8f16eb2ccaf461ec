"""What each run's page says of the rest of the site."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from tfci.dashboard.cells import CellHistory
from tfci.dashboard.failures import Reports
from tfci.dashboard.folder import SiteFolder
from tfci.dashboard.health import Health
from tfci.dashboard.released_files import links_of
from tfci.dashboard.render import comparison_name
from tfci.dashboard.summary import Summary
from tfci.replay.why_reports import WhyReport
from tfci.util.fingerprint import fingerprint


class Beginning(NamedTuple):
    """Of one failure. A flake has none."""

    first: Summary | None = None
    before: Summary | None = None


class InSite(Struct, frozen=True, kw_only=True):
    digest: str
    cell: str
    last_green: Summary | None
    related: Sequence[str]
    beginnings: Mapping[str, Beginning]  # of its failures that go on, by their keys in its results
    compared_with: Sequence[Summary]  # the last runs before failures that began in this one
    reports: Sequence[WhyReport]
    artifacts: Mapping[str, str]  # their addresses, by hash

    @property
    def version(self) -> str:
        """Changes whenever the pages would."""
        green = self.last_green.digest if self.last_green else ""
        rest = (self.beginnings, self.compared_with, self.reports, self.artifacts)
        return " ".join(
            [self.digest, green, *self.related, fingerprint(*rest) if any(rest) else ""]
        )

    def comparisons(self, run_id: str) -> dict[str, Summary]:
        """Each page's name, with the earlier run."""
        pages = {comparison_name(run_id, each.id): each for each in self.compared_with}
        return pages | ({f"{run_id}.diff.html": self.last_green} if self.last_green else {})


def links_of_runs(
    cells: Sequence[CellHistory], health: Health, reports: Reports, site: SiteFolder
) -> Iterator[tuple[Summary, InSite]]:
    present = {run.id for cell in cells for run in cell.with_replays}
    beginnings, greens = _beginnings(health), _last_greens(health)
    befores: dict[str, dict[str, Summary]] = {}
    for each in (it for _, failures in health.branches for it in failures):
        if each.first and each.before:
            befores.setdefault(each.first.id, {})[each.before.id] = each.before
    default = {on.cell.name: on.runs for on in health.branches[0][0].cells}
    for cell in cells:
        for run in cell.with_replays:
            green = greens.get(run.id)
            if run.is_red and green is None:
                green = _green_before(run, default.get(cell.name, cell.runs))
            links = InSite(
                digest=run.digest,
                cell=cell.name,
                last_green=green,
                related=[each for each in run.related if each in present],
                beginnings=beginnings.get(run.id, {}),
                compared_with=[*befores.get(run.id, {}).values()],
                reports=reports.get(run.id, ()),
                artifacts=links_of(run, site),
            )
            yield run, links


def _last_greens(health: Health) -> dict[str, Summary]:
    """For each red run, the last green one before it in its cell and on its branch."""
    found = {}
    for on in (on for branch, _ in health.branches for on in branch.cells):
        green = None
        for run in on.runs:
            if run.status == "passed":
                green = run
            elif run.is_red and green:
                found[run.id] = green
    return found


def _green_before(run: Summary, others: Sequence[Summary]) -> Summary | None:
    """For a replay, and for a branch that has no green run of its own."""
    greens = (each for each in reversed(others) if each.status == "passed")
    earlier = (each for each in greens if (each.date, each.started) < (run.date, run.started))
    is_among_them = any(each is run for each in others)
    return next(
        (it for it in earlier if not is_among_them or it.commit_time <= run.commit_time), None
    )


def _beginnings(health: Health) -> dict[str, dict[str, Beginning]]:
    found: dict[str, dict[str, Beginning]] = {}
    for failure in (each for _, failures in health.branches for each in failures):
        for cell in failure.cells:
            troubled = (each.run for each in cell.recent if each.status != "passed")
            for run in cell.streak if failure.first else troubled:
                found.setdefault(run.id, {})[cell.key] = Beginning(failure.first, failure.before)
    return found
