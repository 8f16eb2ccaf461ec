"""Writing the pages that list runs, and the files that all pages share."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from tfci.dashboard.branches import STALE_AFTER_DAYS, Branch, days_between
from tfci.dashboard.cells import CellHistory
from tfci.dashboard.failures import Failure
from tfci.dashboard.folder import BRANCHES, HEALTH, SiteFolder, write_page
from tfci.dashboard.health import CellHealth, Health, listed
from tfci.dashboard.history import cell_pages, history
from tfci.dashboard.overview import overview
from tfci.dashboard.render import assets
from tfci.dashboard.search_index import search_index
from tfci.util import clock, codec
from tfci.util.fingerprint import fingerprint

_VIEWS = ("history", "commits", "index")


def write_cell(site: SiteFolder, cell: CellHistory, health: CellHealth | None) -> None:
    for name, page in cell_pages(cell, health):
        write_page(site.path / "cells" / name, page)


def files_of(branch: Branch) -> list[str]:
    return [_index_of(branch), *map(branch.page, _VIEWS)]


def write_branches(
    site: SiteFolder, cells: Sequence[CellHistory], health: Health, skipped: Sequence[str]
) -> None:
    """The default branch's overview comes last, so that all its links work once it is there."""
    for name, text in assets().items():
        write_page(site.path / name, text)
    write_page(site.path / HEALTH, codec.to_json(listed(health)))
    projects = Counter(name for cell in cells if (name := cell.with_replays[-1].project))
    built, branches = clock.timestamp(), [branch for branch, _ in health.branches]
    shown = {on.cell.name for branch in branches for on in branch.cells}
    idle_days = days_between(health.as_of, built[:10])
    frame = {
        "project": projects.most_common(1)[0][0] if projects else "",
        "skipped": skipped,
        "built": built,
        "as_of": health.as_of,
        "idle_days": idle_days if shown and idle_days > STALE_AFTER_DAYS else 0,
        "branches": branches,
        "other_cells": [cell for cell in cells if cell.name not in shown],
    }
    for branch, failures in reversed(health.branches):
        _write_branch(site, branch, failures, health, frame)
    names = (PurePosixPath(name).name for branch in branches for name in files_of(branch))
    site.keep_only(BRANCHES, {*names})


def _index_of(branch: Branch) -> str:
    return f"{BRANCHES}/" + PurePosixPath(branch.page("search")).with_suffix(".js").name


def _write_branch(
    site: SiteFolder,
    branch: Branch,
    failures: Sequence[Failure],
    health: Health,
    frame: dict[str, object],
) -> None:
    index = search_index(branch, failures, health.results_of)
    write_page(site.path / _index_of(branch), index)
    frame = frame | {"branch": branch, "top": "" if branch.is_default else "../"}
    frame["search_index"] = f"{_index_of(branch)}?{fingerprint(index)}"
    write_page(site.path / branch.page("history"), history(branch, failures, frame))
    write_page(site.path / branch.page("commits"), overview(branch, failures, "commit", frame))
    write_page(site.path / branch.page("index"), overview(branch, failures, "night", frame))
