"""A branch's overview: its failures, and the grid of cells by night or by commit."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from tfci.dashboard.branches import Branch, CellOnBranch
from tfci.dashboard.cards import Card, cards_of
from tfci.dashboard.failures import STATES, Failure
from tfci.dashboard.fragments import square
from tfci.dashboard.render import render
from tfci.dashboard.summary import Summary

By = Literal["night", "commit"]

MAX_BYTES = 1_000_000
MAX_COLUMNS = 30
MIN_COLUMNS = 7
MAX_ROWS = 400
MAX_CARDS = 40  # in each state
_MOST_SQUARES = 3000


class Row(Struct, frozen=True):
    on: CellOnBranch
    squares: list[str]  # empty where it did not run


def overview(
    branch: Branch, failures: Sequence[Failure], by: By, frame: Mapping[str, object]
) -> str:
    """`frame` is what all of the branch's pages are given."""
    columns = _columns(branch, by)[: max(MIN_COLUMNS, _MOST_SQUARES // (len(branch.cells) or 1))]
    cards = cards_of(failures, branch)
    urgent_first = _by_urgency(branch.cells, cards)
    top = str(frame["top"])
    most_rows, most_cards = MAX_ROWS, MAX_CARDS
    while True:
        chosen = {on.cell.name for on in urgent_first[:most_rows]}
        page = render(
            "overview.html",
            by=by,
            columns=columns,
            rows=[_row(on, columns, by, top) for on in branch.cells if on.cell.name in chosen],
            tally=Counter(on.state for on in branch.cells),
            left_out=len(branch.cells) - len(chosen),
            cards={state: [each for each in cards if each.state == state] for state in STATES},
            most_cards=most_cards,
            errors=_errors(urgent_first[:most_rows]),
            **frame,
        )
        if len(page.encode(errors="backslashreplace")) < MAX_BYTES or not most_cards:
            return page
        most_rows, most_cards = len(chosen) * 2 // 3, most_cards * 2 // 3


def _key(run: Summary, by: By) -> str:
    return run.date if by == "night" else run.commit


def _columns(branch: Branch, by: By) -> list[Summary]:
    """A run of each, newest first."""
    runs = (run for on in branch.cells for run in on.runs)
    ordered = sorted(runs, key=lambda run: run.date if by == "night" else branch.places[run.id])
    return [*{_key(run, by): run for run in reversed(ordered)}.values()][:MAX_COLUMNS]


def _row(on: CellOnBranch, columns: Sequence[Summary], by: By, top: str) -> Row:
    squares: dict[str, list[Summary]] = {_key(column, by): [] for column in columns}
    for run in on.runs:
        squares.get(_key(run, by), []).append(run)
    return Row(on, [_square(on, runs, top) if runs else "" for runs in squares.values()])


def _square(on: CellOnBranch, runs: Sequence[Summary], top: str) -> str:
    run = runs[-1]
    failed = f": {', '.join(run.failures)}" if run.failures else ""
    label = f"{on.cell.title}, {run.date} {run.commit[:7]}{failed}"
    return square(top, run.id, run.status, label, len(runs))


def _by_urgency(cells: Sequence[CellOnBranch], cards: Sequence[Card]) -> list[CellOnBranch]:
    is_new = {each.on.cell.name for card in cards if card.state == "new" for each in card.cells}
    return sorted(
        cells,
        key=lambda on: (on.cell.name not in is_new, not on.latest.is_red, on.state == "passed"),
    )


def _errors(cells: Sequence[CellOnBranch]) -> dict[str, list[CellOnBranch]]:
    """The cells that tfci could not run, by the reason."""
    found: dict[str, list[CellOnBranch]] = {}
    for on in (each for each in cells if each.state == "error"):
        found.setdefault(" ".join(on.latest.failures), []).append(on)
    return found
