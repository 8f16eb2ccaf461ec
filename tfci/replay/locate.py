"""Whatever a user gives for a run, turned into an Original."""

import os
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.record import Record
from tfci.providers.base import RemoteRun
from tfci.providers.table import PROVIDERS
from tfci.replay import archive, dashboard_page, from_log, pasted
from tfci.replay.original import Original, choose
from tfci.run.recipes import check_run
from tfci.run.worker import worker_of
from tfci.session import Session
from tfci.store import download
from tfci.store.records import read_record
from tfci.store.runs import RECORD_FILE, RunFolder
from tfci.util.errors import UsageError
from tfci.util.folders import Cache

_HEAD_BYTES = 16 << 10
_JSON_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{(?!\s*"id":\s*\{)')  # but not a build event


class Locator(Struct, frozen=True):
    session: Session

    def original(self, wanted: str, job: str | None = None) -> Original:
        if self.session.store.runs_folder.exists():
            self.session.store.hold()
        with tempfile.TemporaryDirectory() as scratch:
            found, where = self._candidates(wanted, Path(scratch))
        if not found:
            raise UsageError(
                f"{where} has nothing in it that tfci can replay",
                "give the raw log of a GitHub Actions or GitLab job from its start, a log with a "
                "`tfci repro` line, a bundle, a record, or TensorFlow's BUILD_CONFIG or log. "
                "A log must be plain UTF-8 text, not UTF-16 or compressed.",
            )
        original = self._own_if_known(choose(found, job, where))
        if original.logged:
            return from_log.located(original, self.session.repository, job)
        check_run(original.recipe, original.record, where)
        return original

    def recorded(self, wanted: str) -> tuple[Original, Record]:
        """For the commands that need a run's whole record."""
        original = self.original(wanted)
        if original.record is None:
            raise UsageError(
                "that text names a run, but the run's record is not here",
                "give its bundle or record, or first replay it with `tfci repro`.",
            )
        for note in original.notes:
            self.session.reporter.notice(note)
        return original, original.record

    def _held_cache(self) -> Cache:
        self.session.cache.hold_bundles()
        return self.session.cache

    def _candidates(self, wanted: str, scratch: Path) -> tuple[list[Original], str]:
        """All the runs in it, and what to call it."""
        copy = scratch / "input"
        if wanted == "-":
            if sys.stdin.isatty():
                self.session.reporter.notice("paste the text, then press Ctrl-D on an empty line.")
            download.save(sys.stdin.buffer, copy, "standard input")
            return self._in_file(copy, "standard input", scratch), "standard input"
        if run := self.session.store.find(wanted):
            return [self._stored(run)], f"run {run.id}"
        if os.path.exists(wanted):  # noqa: PTH110 (pasted text is too long for a path)
            return self._at_path(Path(wanted), copy, scratch), wanted
        for remote in filter(None, (each.run_at(wanted) for each in PROVIDERS.values())):
            return self._on_a_service(remote, scratch), wanted
        if download.is_url(wanted):
            download.fetch(wanted, copy, self.session.reporter)
            name = download.shown(wanted)
            return self._in_file(copy, name, scratch, wanted), name
        copy.write_bytes(os.fsencode(wanted))
        if found := pasted.read(copy, "that repro line"):
            return found, "the argument"
        raise UsageError(
            f"no run '{wanted}' in this checkout, and no such file",
            "`tfci runs` lists this checkout's runs, and `tfci run JOB` makes one.",
        )

    def _at_path(self, path: Path, copy: Path, scratch: Path) -> list[Original]:
        if path.is_dir():
            path /= RECORD_FILE
            if not path.is_file():
                return []
        if not path.is_file():  # a pipe, as from <(...), can be read only once
            with path.open("rb") as pipe:
                download.save(pipe, copy, str(path))
            return self._in_file(copy, str(path), scratch)
        return self._in_file(path, str(path), scratch)

    def _in_file(self, path: Path, name: str, scratch: Path, url: str = "") -> list[Original]:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if head.startswith(archive.ZIP_START):
            return list(archive.originals(path, self._held_cache(), name, scratch))
        if links := dashboard_page.links(head, name):
            return self._on_page(links, name, url or str(path), scratch)
        if path.name != RECORD_FILE and not _JSON_OBJECT.match(head):
            return pasted.read(path, name)
        try:
            record = read_record(path, name)
        except UsageError:
            # A log can be JSON too.
            if path.name != RECORD_FILE and (found := pasted.read(path, name)):
                return found
            raise
        folder = RunFolder(path.parent.resolve()) if path.name == RECORD_FILE else None
        return [Original.of_record(record, folder)]

    def _on_page(
        self, links: dashboard_page.Links, name: str, at: str, scratch: Path
    ) -> list[Original]:
        """The bundle beside a dashboard's page, or else the page's repro line."""
        copy, why = scratch / "bundle", ""
        if links.bundle:
            try:
                if download.is_url(at):
                    download.fetch(download.beside(at, links.bundle), copy, self.session.reporter)
                else:
                    copy = Path(at).parent / links.bundle
                return [archive.unpacked(copy, self._held_cache(), f"the bundle of {name}")]
            except UsageError as error:
                why = error.message
            except FileNotFoundError:
                why = f"{links.bundle} is not beside the page"
        found = pasted.repro_lines(links.word, name)
        note = f"{why}, so tfci uses the page's repro line instead."
        return [each.noting(note) for each in found] if links.bundle else found

    def _on_a_service(self, remote: RemoteRun, scratch: Path) -> list[Original]:
        log, artifacts = scratch / "log", scratch / "artifacts"
        with self.session.reporter.progress(remote.title):
            remote.download_log(log)
            in_log = pasted.read(log, "the run's log")
            if in_log and not any(each.recipe.id for each in in_log):
                return [_completed(each, remote) for each in in_log]
            remote.download_bundles(artifacts)
        bundles = []
        for path in sorted(filter(Path.is_file, artifacts.rglob("*"))):
            name = f"the artifact {path.name}"
            with path.open("rb") as file:
                if archive.starts_as_bundle(file):
                    bundles.append(archive.unpacked(path, self._held_cache(), name))
        # The run's artifacts are those of all its jobs.
        ids = {each.recipe.id for each in in_log}
        return in_log + [each for each in bundles if not remote.is_one_job or each.recipe.id in ids]

    def _own_if_known(self, original: Original) -> Original:
        """The store's own record of it, unless what was given says something else."""
        run_id = original.recipe.id
        if not original.foreign or not run_id:
            return original
        if (run := self.session.store.find(run_id)) is None or run.id != run_id:
            return original
        with suppress(UsageError):
            stored = self._stored(run)
            if original.record in (None, stored.record):
                return replace(stored, notes=original.notes)
        return original

    def _stored(self, run: RunFolder) -> Original:
        """It is the user's own, unless it replayed a foreign run or another worker sent it."""
        record, worker = read_record(run.record_file), worker_of(self.session)
        is_of_that_worker = worker and worker.name == record.machine.worker
        foreign = record.is_foreign if is_of_that_worker else record.is_from_elsewhere
        return Original.of_record(record, run, foreign=foreign)


def _completed(original: Original, remote: RemoteRun) -> Original:
    if original.logged:
        return from_log.of_job(remote.completed_job(original.logged))
    source, notes = remote.completed(original.recipe.source)
    return replace(
        original, recipe=replace(original.recipe, source=source), notes=original.notes + notes
    )
