"""The overview: what is broken, and the grid of cells by night or by commit."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

from tfci.dashboard.cells import CellHistory
from tfci.dashboard.render import render
from tfci.dashboard.summary import Summary

By = Literal["night", "commit"]

MAX_BYTES = 1_000_000
MAX_COLUMNS = 30
MIN_COLUMNS = 7
MAX_ROWS = 400
_MOST_SQUARES = 3000
_NEW_FOR_DAYS = 7  # for a cell that has not run since


class Row(Struct, frozen=True):
    cell: CellHistory
    squares: list[list[Summary]]  # the runs in each column, oldest first


def overview(cells: Sequence[CellHistory], by: By, project: str, skipped: Sequence[str]) -> str:
    cells = [cell for cell in cells if cell.runs]
    columns = _columns(cells, by)[: max(MIN_COLUMNS, _MOST_SQUARES // (len(cells) or 1))]
    rows = [row for cell in cells if any((row := _row(cell, columns, by)).squares)]
    most = MAX_ROWS
    while True:
        first = sorted(rows, key=_urgency)[:most]
        chosen = {row.cell.name for row in first}
        page = render(
            "overview.html",
            by=by,
            project=project,
            skipped=skipped,
            columns=columns,
            rows=[row for row in rows if row.cell.name in chosen],
            cells=[row.cell for row in first],
            tally=Counter(row.cell.latest.status for row in rows),
            left_out=len(cells) - len(first),
            **_broken([row.cell for row in first]),
        )
        if len(page.encode(errors="backslashreplace")) < MAX_BYTES or not most:
            return page
        most = len(first) * 2 // 3


def _key(run: Summary, by: By) -> str:
    return run.date if by == "night" else run.commit


def _columns(cells: Sequence[CellHistory], by: By) -> list[Summary]:
    """A run of each, newest first."""
    runs = sorted((run for cell in cells for run in cell.runs), key=lambda run: run.started)
    first_of_each = {_key(run, by): run for run in reversed(runs)}.values()
    return sorted(
        first_of_each,
        key=lambda run: run.date if by == "night" else (run.commit_time, run.started),
        reverse=True,
    )[:MAX_COLUMNS]


def _row(cell: CellHistory, columns: Sequence[Summary], by: By) -> Row:
    squares: dict[str, list[Summary]] = {_key(column, by): [] for column in columns}
    for run in cell.runs:
        squares.get(_key(run, by), []).append(run)
    return Row(cell, list(squares.values()))


def _urgency(row: Row) -> int:
    breakage = row.cell.breakage
    return 2 if breakage is None else 0 if breakage.is_new else 1


def _broken(cells: Sequence[CellHistory]) -> dict[str, list[list[CellHistory]]]:
    """Cells that broke at the same commit and fail in the same way are told of together."""
    groups: dict[tuple[object, ...], list[CellHistory]] = {}
    newest = max((_day(cell.latest) for cell in cells), default=0)
    broken = [(cell, cell.breakage) for cell in cells if cell.breakage]
    for cell, breakage in sorted(broken, key=lambda each: each[1].first.date, reverse=True):
        first, latest = breakage.first, breakage.latest
        cause = first.commit, first.date, breakage.last_green is None, *latest.failures
        is_new = breakage.is_new and newest - _day(first) <= _NEW_FOR_DAYS
        groups.setdefault((is_new, *cause), []).append(cell)
    return {
        "newly_broken": [group for (is_new, *_), group in groups.items() if is_new],
        "still_broken": [group for (is_new, *_), group in groups.items() if not is_new],
    }


def _day(run: Summary) -> int:
    return date.fromisoformat(run.date).toordinal()
