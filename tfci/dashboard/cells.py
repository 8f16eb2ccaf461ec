"""A cell: the runs of one job with one list of envs, on any branch."""

import re
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter

from msgspec import Struct

from tfci.dashboard.summary import Summary
from tfci.model.phrases import naturally
from tfci.util.fingerprint import fingerprint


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

    @property
    def title(self) -> str:
        return f"{self.job} {self.envs}".strip()

    @cached_property
    def order(self) -> tuple[str, str]:
        return naturally(self.job), naturally(self.envs)


def cells_of(runs: Iterable[Summary]) -> list[CellHistory]:
    grouped: dict[tuple[str, str], list[Summary]] = {}
    for run in sorted(runs, key=attrgetter("date", "started", "id")):
        grouped.setdefault((run.job, run.envs), []).append(run)
    cells = (CellHistory(job, envs, its_runs) for (job, envs), its_runs in grouped.items())
    return sorted(cells, key=attrgetter("order"))
