"""A cell: the runs of one job with one list of envs, and how they stand."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import attrgetter

from msgspec import Struct

from tfci.dashboard.summary import Summary
from tfci.model.phrases import naturally
from tfci.util.fingerprint import fingerprint


class Breakage(Struct, frozen=True):
    last_green: Summary | None
    first: Summary
    latest: Summary

    @property
    def is_new(self) -> bool:
        """Running it again on the same night does not make it old."""
        return self.last_green is not None and self.first.date == self.latest.date


class CellHistory(Struct, frozen=True, dict=True):
    job: str
    envs: str
    with_replays: list[Summary]  # oldest first

    @cached_property
    def name(self) -> str:
        """For its page's file."""
        readable = re.sub(r"[^A-Za-z0-9_]+", "-", f"{self.job}-{self.envs}")[:80].strip("-")
        return f"{readable}-{fingerprint(self.job, self.envs)[:8]}".lstrip("-")

    @cached_property
    def runs(self) -> list[Summary]:
        """A replay says nothing of how the cell stands now."""
        return [run for run in self.with_replays if run.kind != "replay"]

    @cached_property
    def latest(self) -> Summary:
        """The last run with a result, if there is one."""
        decided = [run for run in self.runs if run.is_red or run.status == "passed"]
        return (decided or self.runs or self.with_replays)[-1]

    @cached_property
    def breakage(self) -> Breakage | None:
        red: list[Summary] = []
        green = None
        for run in reversed(self.runs):
            if run.status == "passed":
                green = run
                break
            red += [run] if run.is_red else []
        return Breakage(green, red[-1], red[0]) if red else None

    def with_last_greens(self) -> Iterator[tuple[Summary, Summary | None]]:
        """Each run, and for a red one the last green run before it."""
        green = None
        for run in self.with_replays:
            yield run, green if run.is_red else None
            if run.status == "passed" and run.kind != "replay":
                green = run


def cells_of(runs: Iterable[Summary]) -> list[CellHistory]:
    grouped: dict[tuple[str, str], list[Summary]] = {}
    for run in sorted(runs, key=attrgetter("date", "started", "id")):
        grouped.setdefault((run.job, run.envs), []).append(run)
    cells = (CellHistory(job, envs, its_runs) for (job, envs), its_runs in grouped.items())
    return sorted(cells, key=lambda cell: (naturally(cell.job), naturally(cell.envs)))
