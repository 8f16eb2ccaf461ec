"""Turning each file that was found into checked bundles, each with its Summary."""

import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tfci.dashboard.buckets import at_hand
from tfci.dashboard.checks import checked
from tfci.dashboard.folder import SiteFolder
from tfci.dashboard.found import Found, Skipped
from tfci.dashboard.summary import Summary, results_of, summarise
from tfci.replay import archive, why_reports
from tfci.replay.original import Original
from tfci.source.packs import PackReader
from tfci.store import bundle, logs
from tfci.store.records import MAX_RECORD_MB, parse_record
from tfci.store.runs import LOG_FILE, RECORD_FILE, RunFolder
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint
from tfci.util.folders import Cache

MAX_LOG_GB = 1
END_OF_A_LONGER_LOG_MB = 16


class Taken(NamedTuple):
    found: Found
    runs: list[tuple[Summary, Path]]  # each with the draft of its bundle


def take_in(site: SiteFolder, drafts: Path, batch: Sequence[Found]) -> list[Taken | Skipped]:
    outcomes: list[Taken | Skipped] = []
    with tempfile.TemporaryDirectory() as scratch:
        intake = _Intake(site, drafts, Path(scratch))
        for found, path in zip(batch, at_hand(batch, Path(scratch)), strict=True):
            try:
                outcomes.append(Taken(found, list(intake.runs_in(found, path))))
            except UsageError as error:
                outcomes.append(Skipped(found, error.message))
            except (FileNotFoundError, PermissionError) as error:
                outcomes.append(Skipped(found, f"cannot read {found.name}: {error.strerror}"))
    return outcomes


class _Intake:
    def __init__(self, site: SiteFolder, drafts: Path, scratch: Path) -> None:
        self._site = site
        self._drafts = drafts
        self._scratch = scratch
        self._packs = PackReader(scratch)

    def runs_in(self, found: Found, path: Path) -> Iterator[tuple[Summary, Path]]:
        with path.open("rb") as file:
            is_zip = file.read(len(archive.ZIP_START)) == archive.ZIP_START
        if is_zip or path.suffix.lower() == ".zip":
            yield from self._in_zip(found, path)
        elif found.is_named or path.name == RECORD_FILE or not _is_other_json(path):
            folder = RunFolder(path.parent.resolve()) if path.name == RECORD_FILE else None
            yield self._bundled(path, folder, found.name)

    def _in_zip(self, found: Found, path: Path) -> Iterator[tuple[Summary, Path]]:
        with bundle.open_zip(path, found.name) as opened:
            sizes = {member.filename: member.file_size for member in opened.infolist()}
            if bundle.is_lean_bundle(opened) and sizes.get(LOG_FILE, 0) <= MAX_LOG_GB << 30:
                if opened.testzip():
                    raise zipfile.BadZipFile
                original = checked(bundle.record_in(opened, found.name), found.name)
                yield self._summary(original, opened), shutil.copyfile(path, self._draft())
                return
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
            within = archive.originals(path, Cache(Path(scratch)), found.name, Path(scratch))
            folders = [each.folder for each in within if each.folder]
            if found.is_named and not folders:
                raise UsageError(f"{found.name} has no record in it", "give a bundle.")
            yield from (self._bundled(each.record_file, each, found.name) for each in folders)

    def _bundled(self, path: Path, folder: RunFolder | None, name: str) -> tuple[Summary, Path]:
        size = path.stat().st_size
        with path.open("rb") as file:  # once, since a running run replaces it
            text = file.read() if size <= MAX_RECORD_MB << 20 else b""
        record = parse_record(size, lambda: text, name)
        original = checked(record, name)
        members = bundle.members_of(folder, None, artifacts=False)
        for member, file_path in members.items():
            if folder and not file_path.resolve().is_relative_to(folder.path):
                raise UsageError(f"the {member} of {name} is a link to elsewhere", "copy the file.")
        if LOG_FILE in members and members[LOG_FILE].stat().st_size > MAX_LOG_GB << 30:
            members[LOG_FILE] = self._end_of(members[LOG_FILE])
        try:
            pack = self._packs.gather(record.source, folder.packs(record.source) if folder else [])
        except UsageError:
            raise UsageError(f"the source that {name} keeps is damaged", "get it again.") from None
        draft = self._draft()
        bundle.write_members(text, bundle.members_of(None, pack, artifacts=False) | members, draft)
        with zipfile.ZipFile(draft) as opened:
            return self._summary(original, opened), draft

    def _end_of(self, log: Path) -> Path:
        note = f"tfci: this log was over {MAX_LOG_GB} GB, so the dashboard has only its end\n"
        end = self._scratch / LOG_FILE
        end.write_bytes(note.encode() + logs.read_end(log, END_OF_A_LONGER_LOG_MB << 20))
        return end

    def _draft(self) -> Path:
        return self._drafts / os.urandom(8).hex()

    def _summary(self, original: Original, opened: zipfile.ZipFile) -> Summary:
        record = original.record
        assert record
        members = opened.infolist()
        digest = fingerprint([(each.filename, each.CRC, each.file_size) for each in members])
        fullness = len(members) + (record.status != "running") * bundle.MAX_MEMBERS
        summary = summarise(record, digest, fullness)
        if summary.results:
            self._site.save_results(summary.results, results_of(record))
        for member in (each for each in members if each.filename.endswith(why_reports.SUFFIX)):
            with suppress(UsageError), opened.open(member) as file:  # the run is whole without it
                report = why_reports.parse_report(file.read(why_reports.MAX_BYTES + 1), "")
                if report.bad == record.id:
                    why_reports.keep_report(report, self._site.reports)
        return summary


def _is_other_json(path: Path) -> bool:
    """Such as a release's manifest. What does not parse may be a damaged record."""
    if path.stat().st_size <= MAX_RECORD_MB << 20:
        with suppress(ValueError, RecursionError):
            document = json.loads(path.read_bytes())
            return not isinstance(document, dict) or "tfci_version" not in document
    return False
