"""Writing the pages that list runs, and the files that all pages share."""

from collections import Counter
from collections.abc import Sequence

from tfci.dashboard.cells import CellHistory
from tfci.dashboard.folder import SiteFolder, write_page
from tfci.dashboard.history import cell_pages, history, page_names
from tfci.dashboard.overview import overview
from tfci.dashboard.render import assets
from tfci.dashboard.troubles import troubles_of


def write_lists(
    site: SiteFolder,
    cells: Sequence[CellHistory],
    changed: Sequence[CellHistory],
    skipped: Sequence[str],
) -> None:
    """The overview comes last, so that all its links work once it is there."""
    troubles = {cell.name: list(troubles_of(cell, site)) for cell in cells}
    for cell in changed:
        for name, page in cell_pages(cell, troubles[cell.name]):
            write_page(site.path / "cells" / name, page)
    site.keep_only("cells", [name for cell in cells for name in page_names(cell)])
    for name, text in assets().items():
        write_page(site.path / name, text)
    projects = Counter(cell.latest.project for cell in cells if cell.latest.project)
    project = projects.most_common(1)[0][0] if projects else ""
    all_troubles = [trouble for each in troubles.values() for trouble in each]
    write_page(site.path / "history.html", history(cells, all_troubles, project))
    write_page(site.path / "commits.html", overview(cells, "commit", project, skipped))
    write_page(site.path / "index.html", overview(cells, "night", project, skipped))
