"""Rebuilding from cold, and comparing the artifacts bit for bit."""

import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.plan import Plan
from tfci.model.record import Record
from tfci.model.reporter import Reporter
from tfci.release.archives import Mismatch, mismatches, presence
from tfci.release.channel import RECORDS
from tfci.replay import download
from tfci.replay.adapt import ReplayOptions
from tfci.replay.caller import Home
from tfci.replay.original import Original
from tfci.replay.rebuild import FIRST_BUILD, SECOND_BUILD
from tfci.replay.replayer import Consent, Replayer
from tfci.run.runner import run_plan
from tfci.util import files
from tfci.util.errors import UsageError

_ZIP_TICK_SECONDS = 2  # a zip file's times are even


class FileReport(Struct, frozen=True, kw_only=True):
    name: str
    first: str | None  # its sha256 in each build
    second: str | None
    differences: tuple[Mismatch, ...]

    @property
    def is_identical(self) -> bool:
        return self.first == self.second


class Build(Struct, frozen=True):
    original: Original
    record: Record

    def file(self, name: str) -> Path | None:
        folder = self.original.folder
        return folder.artifacts / name if folder and (folder.artifacts / name).is_file() else None


class Verifier(Struct, frozen=True):
    home: Home
    reporter: Reporter
    consent: Consent

    def build_first(self, plan: Plan, root: Path) -> Build:
        """A cold build of the checkout's files as they are now, in a private clone."""
        if self.home.checkout is None:
            raise UsageError(
                "verify builds in two clones, and this project is not in git",
                "run `git init`, and commit the project.",
            )
        return self._build(
            Original.of_plan(plan, root), ReplayOptions(here=True, rebuild=FIRST_BUILD)
        )

    def rebuild(self, first: Build) -> Build:
        original, record, commit = first.original, first.record, None
        if record.status != "passed" or not record.artifacts:
            raise UsageError(
                f"run {record.id} has no artifacts from a passed build, so nothing can be compared",
                "verify a job that passes and puts files into $TFCI_OUTPUT_DIR.",
            )
        if record.source.changes and not original.packs():
            # A published record has no source pack, so it is worth as much as a repro line.
            _refuse_tracked_changes(record)
            commit = record.source.commit
        time.sleep(_ZIP_TICK_SECONDS)
        return self._build(original, ReplayOptions(commit=commit, rebuild=SECOND_BUILD))

    def _build(self, original: Original, choices: ReplayOptions) -> Build:
        self.home.store.hold()
        replayer = Replayer(original, choices, self.home, self.reporter)
        with replayer.prepared(self.consent) as (draft, site):
            record, folder = run_plan(draft.plan, site, self.reporter)
        return Build(replace(Original.of_record(record, folder), foreign=record.is_foreign), record)


def _refuse_tracked_changes(record: Record) -> None:
    if changed := [each.path for each in record.source.changes if each.kind != "untracked"]:
        raise UsageError(
            f"run {record.id} had uncommitted changes, as to {changed[0]}, which are not here",
            "give the bundle that `tfci export` makes where it ran.",
        )


def compare(first: Build, second: Build, given: str, reporter: Reporter) -> Iterator[FileReport]:
    """`given` is what the user called the first. A published record has its files beside it."""
    release = re.fullmatch(rf"(.*/|){RECORDS}/\w+\.zip", given)
    hashes = [{a.name: a.sha256 for a in each.record.artifacts} for each in (first, second)]
    for name in sorted(hashes[0] | hashes[1]):
        a, b = (each.get(name) for each in hashes)
        if not (a and b):
            yield FileReport(
                name=name, first=a, second=b, differences=(presence(None, in_first=bool(a)),)
            )
            continue
        with tempfile.TemporaryDirectory() as scratch:
            old = (
                _published(release[1], name, Path(scratch), reporter)
                if release
                else first.file(name)
            )
            new = second.file(name)
            if old and (actual := files.sha256(old)) != a:
                reporter.warning(f"{name} is no longer the file that run {first.record.id} made.")
                a = actual
            if not old:
                reporter.notice(
                    f"the first {name} is not here, so its recorded hash stands for it."
                )
            found = mismatches(old, new) if old and new else []
        yield FileReport(name=name, first=a, second=b, differences=tuple(found))


def _published(folder: str, name: str, scratch: Path, reporter: Reporter) -> Path | None:
    if not download.is_url(folder):
        return Path(folder, name) if Path(folder, name).is_file() else None
    copy = scratch / "published"
    try:
        download.fetch(
            folder + (quote(name) if folder.startswith("http") else name), copy, reporter
        )
    except UsageError as error:
        reporter.warning(f"{error.message}.")
        return None
    return copy
