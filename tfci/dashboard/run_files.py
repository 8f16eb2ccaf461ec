"""Writing what a site has for each run, from its bundle: its page, logs and comparison."""

import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tfci.dashboard import log_parts
from tfci.dashboard.changed_lines import changed_lines
from tfci.dashboard.first_failure import LineFinder
from tfci.dashboard.folder import SiteFolder, write_page
from tfci.dashboard.render import render
from tfci.dashboard.run_links import InSite
from tfci.dashboard.run_page import run_page
from tfci.inputs.difference import HEADINGS
from tfci.model.record import Record
from tfci.replay.diff import differences
from tfci.run.recipes import repro_line
from tfci.source.git import Repository
from tfci.source.packs import PackReader
from tfci.store import bundle
from tfci.store.runs import SOURCE_FILE
from tfci.util import files
from tfci.util.errors import UsageError

MAX_DIFFERENCES = 200  # of each kind, and details of each


class Order(NamedTuple):
    id: str
    links: InSite


def write_runs(
    site: SiteFolder, repository: Repository | None, diff_lines: int, batch: Sequence[Order]
) -> list[str | None]:
    """For each run, why it could not be written. Git lists what changed, if it has the commits."""
    problems: list[str | None] = []
    with tempfile.TemporaryDirectory() as scratch:
        writer = _Writer(site, repository, diff_lines, Path(scratch))
        for order in batch:
            try:
                writer.write(order)
                problems.append(None)
            except UsageError as error:
                problems.append(error.message)
    return problems


class _Writer:
    def __init__(
        self, site: SiteFolder, repository: Repository | None, diff_lines: int, scratch: Path
    ) -> None:
        self._diff_lines = diff_lines
        self._site = site
        self._scratch = scratch
        self._git = PackReader(scratch, [repository] if repository else [])

    def write(self, order: Order) -> None:
        logs, name = self._site.logs(order.id), f"the site's {order.id}.zip"
        files.remove(logs)
        with bundle.open_zip(self._site.bundle(order.id), name) as opened:

            def read_log(
                file: str, short_name: str, finder: LineFinder
            ) -> list[log_parts.Part] | None:
                if file not in opened.namelist():
                    return None
                with opened.open(file) as log:
                    return log_parts.in_files(
                        log, opened.getinfo(file).file_size, logs, short_name, finder
                    )

            record = bundle.record_in(opened, name)
            pages: dict[str, str] = {}
            for file, before in order.links.comparisons(order.id).items():
                if before.id not in pages:
                    packs = self._packs(opened)
                    pages[before.id] = self._comparison(before.id, record, packs, order.links)
                write_page(self._site.path / "runs" / file, pages[before.id])
            write_page(self._site.page(order.id), run_page(record, read_log, order.links))

    def _comparison(self, green_id: str, red: Record, packs: list[Path], links: InSite) -> str:
        name = f"the site's {green_id}.zip"
        with bundle.open_zip(self._site.bundle(green_id), name) as opened:
            green, packs = bundle.record_in(opened, name), packs + self._packs(opened)
        try:
            git = self._git.to_compare(green.source, red.source, packs)
        except UsageError:  # a damaged pack only costs the list of files
            git = self._git.to_compare(green.source, red.source, [])
        found = differences(green, red, git)
        a, b, most = green.source.tree, red.source.tree, self._diff_lines
        return render(
            "comparison.html",
            green=green,
            record=red,
            site=links,
            patch=changed_lines(git, a, b, most) if git and a and b and a != b and most else None,
            diff_lines=most,
            word=repro_line(red).split()[-1],
            groups=[(HEADINGS[kind], [*group]) for kind, group in groupby(found, lambda d: d.kind)],
            most=MAX_DIFFERENCES,
        )

    def _packs(self, opened: zipfile.ZipFile) -> list[Path]:
        if SOURCE_FILE not in opened.namelist():
            return []
        member = opened.getinfo(SOURCE_FILE)
        pack = self._scratch / f"{member.CRC}-{member.file_size}.pack"
        if not pack.exists():
            with opened.open(member) as reader, pack.open("wb") as writer:
                shutil.copyfileobj(reader, writer)
        return [pack]
