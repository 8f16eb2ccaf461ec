"""The clean runs of each branch, in the order of its commits, and how each cell stands there."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import Literal

from msgspec import Struct

from tfci.dashboard.cells import CellHistory
from tfci.dashboard.folder import BRANCHES
from tfci.dashboard.summary import Summary
from tfci.model.record import Status
from tfci.util.fingerprint import fingerprint

STALE_AFTER_DAYS = 7
MAX_BRANCHES = 50
_DAYS_OF_A_RESET = 2

CellState = Status | Literal["not_run", "stale"]


class CellOnBranch(Struct, frozen=True, dict=True):
    cell: CellHistory
    runs: list[Summary]  # oldest first
    state: CellState

    @cached_property
    def decided(self) -> list[Summary]:
        """An interrupt or an error can cut a test short, so only these say anything of tests."""
        return [run for run in self.runs if run.status in ("passed", "failed")]

    @cached_property
    def latest(self) -> Summary:
        return _standing(self.runs)


class Branch(Struct, frozen=True, kw_only=True):
    name: str  # empty for runs that are on none
    has_edits: bool  # runs with uncommitted changes make a branch of their own
    is_default: bool
    cells: list[CellOnBranch]
    places: dict[str, int]  # by a run's id. Those of one commit and night share a place

    @property
    def title(self) -> str:
        return (self.name or "no branch") + ", uncommitted" * self.has_edits

    def page(self, view: str) -> str:
        """The address of its `index`, `commits` or `history`, from the site's top."""
        if self.is_default:
            return f"{view}.html"
        readable = re.sub(r"[^A-Za-z0-9_]+", "-", self.title)[:60].strip("-")
        return f"{BRANCHES}/{readable}-{fingerprint(self.name, self.has_edits)[:8]}.{view}.html"


def days_between(earlier: str, later: str) -> int:
    return (date.fromisoformat(later) - date.fromisoformat(earlier)).days


def newest_date(cells: Iterable[CellHistory], tomorrow: str) -> str:
    """The day from which ages count. One run with a far date must not make all others old."""
    dates = {run.date for cell in cells for run in cell.runs}
    return max({each for each in dates if each <= tomorrow} or dates, default=tomorrow)


def branches_of(
    cells: Sequence[CellHistory], as_of: str, named: str | None, on_default: Collection[str]
) -> list[Branch]:
    """The default one comes first. `on_default` are its commits, for runs on a detached HEAD."""
    default = default_branch(cells, named)
    grouped: dict[tuple[str, bool], dict[int, list[Summary]]] = {}
    for number, cell in enumerate(cells):
        for run in cell.runs:
            name = run.branch or (default if run.commit in on_default else "")
            runs = grouped.setdefault((name, run.kind == "uncommitted"), {})
            runs.setdefault(number, []).append(run)

    def rank(key: tuple[str, bool]) -> tuple[bool, str]:
        return key == (default, False), max(runs[-1].started for runs in grouped[key].values())

    # A branch that was asked for by name comes first even if it has no runs.
    keys = sorted(grouped, key=rank, reverse=True)
    if not keys or (named and (named, False) not in grouped):
        keys.insert(0, (default, False))
    return [
        _branch(
            key, key is keys[0], [(cells[n], r) for n, r in grouped.get(key, {}).items()], as_of
        )
        for key in keys[:MAX_BRANCHES]
    ]


def default_branch(cells: Sequence[CellHistory], named: str | None) -> str:
    runs = [run for cell in cells for run in cell.runs]
    if named or not runs:
        return named or ""
    newest_first = sorted(runs, key=lambda run: run.started, reverse=True)
    of_the_remote = next((run.default_branch for run in newest_first if run.default_branch), "main")
    names = [run.branch for run in newest_first if run.kind == "committed"]
    usual = (each for each in (of_the_remote, "main", "master") if each in names)
    return next(usual, None) or max(dict.fromkeys(names), key=names.count, default=of_the_remote)


def _branch(
    key: tuple[str, bool],
    is_default: bool,
    cells: Sequence[tuple[CellHistory, list[Summary]]],
    as_of: str,
) -> Branch:
    places = _places([run for _, runs in cells for run in runs], by_commit=not key[1])
    ordered = [(cell, sorted(runs, key=lambda run: places[run.id])) for cell, runs in cells]
    # For each place, the last place of any cell that ran there.
    went_on: dict[int, int] = {}
    for _, runs in sorted(ordered, key=lambda each: places[each[1][-1].id]):
        went_on |= dict.fromkeys((places[run.id] for run in runs), places[runs[-1].id])

    def state(runs: Sequence[Summary]) -> CellState:
        if _is_stale(runs, as_of):
            return "stale"
        last, status = places[runs[-1].id], _standing(runs).status
        return "not_run" if status == "passed" and went_on[last] > last else status

    return Branch(
        name=key[0],
        has_edits=key[1],
        is_default=is_default,
        cells=[CellOnBranch(cell, runs, state(runs)) for cell, runs in ordered],
        places=places,
    )


def _places(runs: list[Summary], *, by_commit: bool) -> dict[str, int]:
    """An old commit that runs again goes where it belongs, and so hides no newer one's result."""
    runs = sorted(runs, key=lambda run: (run.date, run.started))
    if by_commit and runs and not _was_reset(runs):
        first_seen = {run.commit: n for n, run in reversed([*enumerate(runs)])}
        runs.sort(key=lambda run: (run.commit_time, first_seen[run.commit]))
    places, place = {run.id: 0 for run in runs[:1]}, 0
    for before, run in pairwise(runs):
        place += (before.commit, before.date) != (run.commit, run.date)
        places[run.id] = place
    return places


def _was_reset(runs: Sequence[Summary]) -> bool:
    """Whether the branch has kept to older commits since its newest one last ran."""
    newest = max(reversed(runs), key=lambda run: run.commit_time)
    return len({run.date for run in runs if run.date > newest.date}) >= _DAYS_OF_A_RESET


def _standing(runs: Sequence[Summary]) -> Summary:
    """A run that did not finish takes the place of a pass, and not that of a failure."""
    finished = (run for run in reversed(runs) if run.is_red or run.status == "passed")
    last = next(finished, None)
    return last if last and last.is_red else runs[-1]


def _is_stale(runs: Sequence[Summary], as_of: str) -> bool:
    """A cell that runs seldom gets twice its usual time."""
    dates = sorted({run.date for run in runs})[-10:]
    usual = median([days_between(*pair) for pair in pairwise(dates)] or [0])
    return days_between(dates[-1], as_of) > max(STALE_AFTER_DAYS, 2 * usual)
