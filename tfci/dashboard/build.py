"""Bringing a site up to date with its sources."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial
from pathlib import Path

from msgspec import Struct

from tfci.dashboard import sources
from tfci.dashboard.catalog import Catalog
from tfci.dashboard.causes import reports_in, take_reports
from tfci.dashboard.cells import CellHistory, cells_of
from tfci.dashboard.failures import Reports
from tfci.dashboard.folder import HEALTH, SiteFolder, bundled_ids
from tfci.dashboard.found import Found, Skipped
from tfci.dashboard.health import Health, HealthList, health_of, listed
from tfci.dashboard.history import page_names
from tfci.dashboard.intake import take_in
from tfci.dashboard.lists import files_of, write_branches, write_cell
from tfci.dashboard.released_files import MANIFEST, take_released_files
from tfci.dashboard.render import assets
from tfci.dashboard.run_files import Order, write_runs
from tfci.dashboard.run_links import InSite, links_of_runs
from tfci.dashboard.site_settings import settle
from tfci.dashboard.summary import Summary
from tfci.dashboard.workers import Workers, workers
from tfci.model.reporter import Reporter
from tfci.replay.why_reports import SUFFIX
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
    own_reports: Path  # those of this checkout, which count whatever the sources are
    branch: str | None = None  # these two are None to stay as they are
    diff_lines: int | None = None


class SiteUpdate(Struct, frozen=True, kw_only=True):
    runs: int
    added: list[Summary]  # or changed
    removed: int
    only_here: int  # the runs that no source has
    skipped: list[Skipped]
    health: HealthList


def build(request: SiteOptions, reporter: Reporter) -> SiteUpdate:
    # First, so that nothing is written if a source is wrong.
    places = [*request.sources, Place(str(request.own_reports))]
    found = [each for source in places for each in sources.find(source, request.folder)]
    site = SiteFolder(request.folder)
    with site.claimed() as drafts, workers(reporter) as helpers:
        return _Build(request, site, helpers).run(found, drafts)


class _Build:
    def __init__(self, request: SiteOptions, site: SiteFolder, helpers: Workers) -> None:
        self._request = request
        self._site = site
        self._workers = helpers
        self._settings = settle(site, request.branch, request.diff_lines)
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
        readable = [each for each in found if isinstance(each, Found)]
        offered = self._read([each for each in readable if not each.name.endswith(SUFFIX)], drafts)
        for run in list(self._runs.values()):
            if run.date < self._first_day or (self._request.prune and run.id not in offered):
                self._site.bundle(self._runs.pop(run.id).id).unlink()
        cells = cells_of(self._runs.values())
        reports = self._take_attachments(readable)
        branch, repository = self._settings.branch, self._request.repository
        health = health_of(cells, self._site, reports, branch, repository)
        self._write_runs(links_of_runs(cells, health, reports, self._site))
        self._write_lists(cells, health)
        self._catalog.pages = self._pages
        self._catalog.save(self._site)
        return SiteUpdate(
            runs=len(self._runs),
            added=[run for run in self._runs.values() if run is not before.get(run.id)],
            removed=len(before.keys() - self._runs.keys()),
            only_here=len(self._runs.keys() - offered),
            skipped=self._skipped,
            health=listed(health),
        )

    def _adopt_bundles(self, drafts: Path) -> None:
        """Those of the site that its catalog lacks, as after an upgrade or an interrupt."""
        unknown = sorted(bundled_ids(self._site.names_in("runs")) - self._runs.keys())
        self._take_in([sources.on_disk(self._site.bundle(each)) for each in unknown], drafts)

    def _read(self, found: Sequence[Found], drafts: Path) -> set[str]:
        """Reads the files that are new or changed. Returns the ids of the runs in all of them."""
        read, keys = self._catalog.read, {each: each.key for each in found}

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

    def _take_attachments(self, found: Sequence[Found]) -> Reports:
        """The reports and released files that belong to the site's runs."""
        manifests = [each for each in found if each.name.rpartition("/")[2] == MANIFEST]
        take_released_files(self._site, manifests, self._runs.values())
        reports = [each for each in found if each.name.endswith(SUFFIX)]
        self._skipped += take_reports(self._site, reports, self._runs)
        return reports_in(self._site, self._runs)

    def _is_stale(self, page: str, made_from: str, *, exists: bool) -> bool:
        self._pages[page] = made_from
        return not exists or self._catalog.pages.get(page) != made_from

    def _write_runs(self, runs: Iterable[tuple[Summary, InSite]]) -> None:
        present, diff_lines = self._site.names_in("runs"), self._settings.diff_lines
        kept = {f"{run_id}.zip" for run_id in bundled_ids(present)}
        orders = []
        for run, links in runs:
            names = {f"{run.id}.html", *links.comparisons(run.id)}
            kept |= names
            if self._is_stale(run.id, f"{links.version} {diff_lines}", exists=names <= present):
                orders.append(Order(run.id, links))
        # Those of one commit come together, and share the work of comparing it.
        orders.sort(key=lambda order: self._runs[order.id].started)
        write = partial(write_runs, self._site, self._request.repository, diff_lines)
        problems = self._workers.each("Writing", write, orders)
        for order, problem in zip(orders, problems, strict=True):
            if problem:
                del self._pages[order.id]
                self._skipped.append(Skipped(sources.on_disk(self._site.bundle(order.id)), problem))
        self._site.keep_only("runs", kept)
        self._site.keep_only("logs", self._runs)
        self._site.keep_only("tests", {f"{run.results}.json" for run in self._runs.values()})

    def _write_lists(self, cells: Sequence[CellHistory], health: Health) -> None:
        present, of_cells, contents = self._site.names_in("cells"), health.of_cells(), []
        for cell in cells:
            own = of_cells.get(cell.name)
            digests = "".join(run.digest for run in cell.with_replays)
            contents.append(fingerprint(digests, own and own.version))
            exists = present >= {*page_names(cell)}
            if self._is_stale(f"cells/{cell.name}", contents[-1], exists=exists):
                write_cell(self._site, cell, own)
        self._site.keep_only("cells", [name for cell in cells for name in page_names(cell)])
        reasons = [each.reason for each in self._skipped]
        names = [HEALTH, *assets(), *(n for branch, _ in health.branches for n in files_of(branch))]
        told = [[each.report for each in failures] for _, failures in health.branches]
        made_from = fingerprint(contents, reasons, names, told, self._settings, clock.today())
        exists = all((self._site.path / name).exists() for name in names)
        if self._is_stale("index.html", made_from, exists=exists):
            write_branches(self._site, cells, health, reasons)
