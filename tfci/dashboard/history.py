"""A branch's History page, and the pages of one cell."""

from collections.abc import Iterator, Mapping, Sequence

from tfci.dashboard import plots
from tfci.dashboard.branches import Branch
from tfci.dashboard.cells import CellHistory
from tfci.dashboard.failures import Failure
from tfci.dashboard.health import CellHealth
from tfci.dashboard.render import render
from tfci.dashboard.result_history import RECENT_RUNS

RUNS_ON_A_PAGE = 200
MAX_STRIPS = 200  # in each state


def history(branch: Branch, failures: Sequence[Failure], frame: Mapping[str, object]) -> str:
    recent = [on.runs[-RECENT_RUNS:] for on in branch.cells]
    return render(
        "history.html",
        trends=[(plots.durations(runs), plots.artifact_sizes(runs)) for runs in recent],
        strips=[(failure, cell) for failure in failures for cell in failure.cells],
        recent=RECENT_RUNS,
        most=MAX_STRIPS,
        **frame,
    )


def page_names(cell: CellHistory) -> list[str]:
    """The first has the newest runs."""
    later = range(2, -(-len(cell.with_replays) // RUNS_ON_A_PAGE) + 1)
    return [f"{cell.name}.html", *(f"{cell.name}.{number}.html" for number in later)]


def cell_pages(cell: CellHistory, health: CellHealth | None) -> Iterator[tuple[str, str]]:
    """They list the runs of every branch, and say how the cell stands on one."""
    names, newest_first = page_names(cell), cell.with_replays[::-1]
    for number, name in enumerate(names):
        runs = newest_first[number * RUNS_ON_A_PAGE :][:RUNS_ON_A_PAGE]
        plotted = [run for run in reversed(runs) if health and run.id in health.branch.places]
        page = render(
            "cell.html",
            cell=cell,
            health=health,
            runs=runs,
            plots=[*filter(None, (plots.durations(plotted), plots.artifact_sizes(plotted)))],
            strips=health.strips if health and not number else (),
            most=MAX_STRIPS,
            newer=names[number - 1] if number else None,
            older=names[number + 1] if number + 1 < len(names) else None,
        )
        yield name, page
