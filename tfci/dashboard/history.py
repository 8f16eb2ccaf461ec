"""The History page, and the pages of one cell."""

from collections.abc import Iterator, Sequence

from tfci.dashboard import plots
from tfci.dashboard.cells import CellHistory
from tfci.dashboard.render import render
from tfci.dashboard.troubles import RECENT_RUNS, Trouble

RUNS_ON_A_PAGE = 200
MAX_TROUBLES = 200  # of each kind


def history(cells: Sequence[CellHistory], troubles: Sequence[Trouble], project: str) -> str:
    recent = [cell.runs[-RECENT_RUNS:] for cell in cells]
    trends = [(plots.durations(runs), plots.artifact_sizes(runs)) for runs in recent]
    return render(
        "history.html",
        project=project,
        cells=cells,
        trends=trends,
        troubles=sorted(troubles, key=lambda each: each.label),
        recent=RECENT_RUNS,
        most=MAX_TROUBLES,
    )


def page_names(cell: CellHistory) -> list[str]:
    """The first has the newest runs."""
    later = range(2, -(-len(cell.with_replays) // RUNS_ON_A_PAGE) + 1)
    return [f"{cell.name}.html", *(f"{cell.name}.{number}.html" for number in later)]


def cell_pages(cell: CellHistory, troubles: Sequence[Trouble]) -> Iterator[tuple[str, str]]:
    names, newest_first = page_names(cell), cell.with_replays[::-1]
    for number, name in enumerate(names):
        runs = newest_first[number * RUNS_ON_A_PAGE :][:RUNS_ON_A_PAGE]
        plotted = [run for run in reversed(runs) if run.kind != "replay"]
        page = render(
            "cell.html",
            cell=cell,
            runs=runs,
            plots=[*filter(None, (plots.durations(plotted), plots.artifact_sizes(plotted)))],
            troubles=() if number else troubles,
            most=MAX_TROUBLES,
            newer=names[number - 1] if number else None,
            older=names[number + 1] if number + 1 < len(names) else None,
        )
        yield name, page
