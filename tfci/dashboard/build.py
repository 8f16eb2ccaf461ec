"""Bringing a site up to date with its sources."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path

from msgspec import Struct

from tfci.dashboard import sources
from tfci.dashboard.catalog import Catalog
from tfci.dashboard.cells import CellHistory, cells_of
from tfci.dashboard.folder import PAGES, SiteFolder, bundled_ids
from tfci.dashboard.found import Found, Skipped
from tfci.dashboard.history import page_names
from tfci.dashboard.intake import take_in
from tfci.dashboard.lists import write_lists
from tfci.dashboard.render import assets
from tfci.dashboard.run_files import Order, write_runs
from tfci.dashboard.run_page import InSite
from tfci.dashboard.summary import Summary
from tfci.dashboard.workers import Workers, workers
from tfci.model.reporter import Reporter
from tfci.source.git import Repository
from tfci.store.place import Place
from tfci.util import clock
from tfci.util.fingerprint import fingerprint


class SiteOptions(Struct, frozen=True, kw_only=True):
    sources: Sequence[Place]
    folder: Path
    prune: bool  # drop the runs that no source has
    days: int | None  # and those that are older than this
    repository: Repository | None


class SiteUpdate(Struct, frozen=True, kw_only=True):
    runs: int
    added: list[Summary]  # or changed
    removed: int
    only_here: int  # the runs that no source has
    skipped: list[Skipped]


def build(request: SiteOptions, reporter: Reporter) -> SiteUpdate:
    # First, so that nothing is written if a source is wrong.
    found = [each for source in request.sources for each in sources.find(source, request.folder)]
    site = SiteFolder(request.folder)
    with site.claimed() as drafts, workers(reporter) as helpers:
        return _Build(request, site, helpers).run(found, drafts)


class _Build:
    def __init__(self, request: SiteOptions, site: SiteFolder, helpers: Workers) -> None:
        self._request = request
        self._site = site
        self._workers = helpers
        self._catalog = Catalog.of(site)
        self._runs = self._catalog.runs
        today = clock.now().toordinal()
        self._first_day = date.fromordinal(max(1, today - (request.days or today))).isoformat()
        self._skipped: list[Skipped] = []
        self._pages: dict[str, str] = {}

    def run(self, found: Sequence[Found | Skipped], drafts: Path) -> SiteUpdate:
        self._skipped += [each for each in found if isinstance(each, Skipped)]
        self._adopt_bundles(drafts)
        before = dict(self._runs)
        offered = self._read([each for each in found if isinstance(each, Found)], drafts)
        for run in list(self._runs.values()):
            if run.date < self._first_day or (self._request.prune and run.id not in offered):
                self._site.bundle(self._runs.pop(run.id).id).unlink()
        cells = cells_of(self._runs.values())
        self._write_runs(cells)
        self._write_lists(cells)
        self._catalog.pages = self._pages
        self._catalog.save(self._site)
        return SiteUpdate(
            runs=len(self._runs),
            added=[run for run in self._runs.values() if run is not before.get(run.id)],
            removed=len(before.keys() - self._runs.keys()),
            only_here=len(self._runs.keys() - offered),
            skipped=self._skipped,
        )

    def _adopt_bundles(self, drafts: Path) -> None:
        """Those of the site that its catalog lacks, as after an upgrade or an interrupt."""
        unknown = sorted(bundled_ids(self._site.names_in("runs")) - self._runs.keys())
        self._take_in([sources.on_disk(self._site.bundle(each)) for each in unknown], drafts)

    def _read(self, found: Sequence[Found], drafts: Path) -> set[str]:
        """Reads the files that are new or changed. Returns the ids of the runs in all of them."""
        read, keys = self._catalog.read, {each: fingerprint(each.address) for each in found}

        def is_known(each: Found) -> bool:
            version, dates = read.get(keys[each], (None, {}))
            is_whole = all(run in self._runs or dates[run] < self._first_day for run in dates)
            return version == each.version and is_whole

        for each, dates in self._take_in([f for f in keys if not is_known(f)], drafts).items():
            read[keys[each]] = each.version, dates
        current = set(keys.values())
        for key in read.keys() - current:
            if not any(run in self._runs for run in read[key][1]):
                del read[key]
        return {run for key in current & read.keys() for run in read[key][1]}

    def _take_in(self, found: Sequence[Found], drafts: Path) -> dict[Found, dict[str, str]]:
        dates = {}
        for taken in self._workers.each("Reading", partial(take_in, self._site, drafts), found):
            if isinstance(taken, Skipped):
                self._skipped.append(taken)
                continue
            dates[taken.found] = {run.id: run.date for run, _ in taken.runs}
            for run, draft in taken.runs:
                known = self._runs.get(run.id)
                if known is None or (run.digest != known.digest and run.fullness >= known.fullness):
                    draft.replace(self._site.bundle(run.id))
                    self._runs[run.id] = run
        return dates

    def _is_stale(self, page: str, made_from: str, *, exists: bool) -> bool:
        self._pages[page] = made_from
        return not exists or self._catalog.pages.get(page) != made_from

    def _write_runs(self, cells: Sequence[CellHistory]) -> None:
        present = self._site.names_in("runs")
        kept = {f"{run_id}.zip" for run_id in bundled_ids(present)}
        orders = []
        for cell in cells:
            for run, green in cell.with_last_greens():
                related = [each for each in run.related if each in self._runs]
                made_from = " ".join([run.digest, green.digest if green else "", *related])
                names = {f"{run.id}.html", *([f"{run.id}.diff.html"] if green else [])}
                kept |= names
                if self._is_stale(run.id, made_from, exists=names <= present):
                    orders.append(Order(run.id, InSite(run.digest, cell.name, green, related)))
        # Those of one commit come together, and share the work of comparing it.
        orders.sort(key=lambda order: self._runs[order.id].started)
        write = partial(write_runs, self._site, self._request.repository)
        problems = self._workers.each("Writing", write, orders)
        for order, problem in zip(orders, problems, strict=True):
            if problem:
                del self._pages[order.id]
                self._skipped.append(Skipped(sources.on_disk(self._site.bundle(order.id)), problem))
        self._site.keep_only("runs", kept)
        self._site.keep_only("logs", self._runs)
        self._site.keep_only("tests", {f"{run.results}.json" for run in self._runs.values()})

    def _write_lists(self, cells: Sequence[CellHistory]) -> None:
        top, present = self._site.path, self._site.names_in("cells")
        contents = [fingerprint("".join(r.digest for r in cell.with_replays)) for cell in cells]
        stale = [
            cell
            for cell, content in zip(cells, contents, strict=True)
            if self._is_stale(f"cells/{cell.name}", content, exists=present >= {*page_names(cell)})
        ]
        reasons = [each.reason for each in self._skipped]
        exists = all((top / name).exists() for name in (*PAGES, *assets()))
        if self._is_stale("index.html", fingerprint(contents, reasons), exists=exists) or stale:
            write_lists(self._site, cells, stale, reasons)
