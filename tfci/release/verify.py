"""Rebuilding from cold, and comparing the artifacts bit for bit."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from tfci.config.jobs import Job
from tfci.jobs.request import JobRequest
from tfci.jobs.run import NeededJobDidNotPass, Pipeline, planned
from tfci.jobs.target import named_job
from tfci.model.record import Record
from tfci.model.reporter import Reporter
from tfci.release.archives import Mismatch, mismatches, presence
from tfci.release.channel import RECORDS
from tfci.replay.options import ReplayOptions
from tfci.replay.original import Original
from tfci.replay.rebuild import FIRST_BUILD, SECOND_BUILD
from tfci.replay.replayer import Consent, Replayer
from tfci.run.runner import RunOptions, run_plan
from tfci.sandbox.machine import describe_machine
from tfci.session import Session
from tfci.store import download
from tfci.store.runs import Run, RunFolder
from tfci.util import files
from tfci.util.errors import InfrastructureError, UsageError, did_you_mean

_ZIP_TICK_SECONDS = 2  # a zip file's times are even


class FileReport(Struct, frozen=True, kw_only=True):
    name: str
    first: str | None  # its sha256 in each build
    second: str | None
    differences: tuple[Mismatch, ...]

    @property
    def is_identical(self) -> bool:
        return self.first == self.second


class Verification(Struct, frozen=True):
    runs: list[Record]
    files: list[FileReport] = []
    unbuilt: Run | None = None  # a build of its own that did not pass

    @property
    def is_reproducible(self) -> bool:
        return bool(self.files) and all(each.is_identical for each in self.files)


def verify_job(
    session: Session, request: JobRequest, pipeline: Pipeline, consent: Consent
) -> Verification:
    """The first build is a cold one too, of the checkout's files in a private clone."""
    if session.repository is None:
        raise UsageError(
            "verify builds in two clones, and this project is not in git",
            "run `git init`, and commit the project.",
        )
    try:
        with planned(session, session.checkout, request, pipeline) as (plan, worktree):
            original = Original.of_plan(plan, describe_machine(worktree.project.root))
    except NeededJobDidNotPass as needed:
        return Verification([needed.run.record])
    first = _build(session, original, ReplayOptions(here=True, rebuild=FIRST_BUILD), consent)
    if first.record.status != "passed":
        return Verification([first.record], unbuilt=first)
    return verify_run(
        session, Original.of_record(first.record, first.folder, foreign=False), "", consent
    )


def verify_run(session: Session, original: Original, given: str, consent: Consent) -> Verification:
    """`given` is what the user called it."""
    record, commit = original.record, None
    assert record
    if record.status != "passed" or not record.artifacts:
        raise UsageError(
            f"run {record.id} has no artifacts from a passed build, so nothing can be compared",
            "verify a job that passes and puts files into $TFCI_OUTPUT_DIR.",
        )
    if record.source.changes and not original.packs(session.repository):
        # A published record has no source pack, so it is worth as much as a repro line.
        _refuse_tracked_changes(record)
        commit = record.source.commit
    time.sleep(_ZIP_TICK_SECONDS)
    second = _build(session, original, ReplayOptions(commit=commit, rebuild=SECOND_BUILD), consent)
    if second.record.status != "passed":
        return Verification([record, second.record], unbuilt=second)
    if cached := second.record.actions.cached:
        raise InfrastructureError(
            f"the rebuild took {cached} actions from a cache, so it proves nothing",
            "call Bazel as `bazel`, so that tfci can turn its caches off.",
        )
    reports = _compare(record, original.folder, second, given, session.reporter)
    return Verification([record, second.record], list(reports))


def _build(session: Session, original: Original, options: ReplayOptions, consent: Consent) -> Run:
    replayer = Replayer(session, original, options)
    with replayer.prepared(consent) as (replay, worktree):
        return run_plan(replay.plan, replayer.session, worktree, RunOptions())


def _artifact(folder: RunFolder | None, name: str) -> Path | None:
    return folder.artifacts / name if folder and (folder.artifacts / name).is_file() else None


def _refuse_tracked_changes(record: Record) -> None:
    if changed := [each.path for each in record.source.changes if each.kind != "untracked"]:
        raise UsageError(
            f"run {record.id} had uncommitted changes, as to {changed[0]}, which are not here",
            "give the bundle that `tfci export` makes where it ran.",
        )


def _compare(
    first: Record, folder: RunFolder | None, second: Run, given: str, reporter: Reporter
) -> Iterator[FileReport]:
    """A published record has its files beside it."""
    release = re.fullmatch(rf"(.*/|){RECORDS}/\w+\.zip", given)
    hashes = [{a.name: a.sha256 for a in each.artifacts} for each in (first, second.record)]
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
                else _artifact(folder, name)
            )
            new = _artifact(second.folder, name)
            if old and (actual := files.sha256(old)) != a:
                reporter.warning(f"{name} is no longer the file that run {first.id} made.")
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


def job_to_verify(session: Session, wanted: str) -> Job | None:
    """None if it is a run."""
    if (checkout := session.checkout_if_any) is None or wanted == "-" or download.is_url(wanted):
        return None
    jobs, path = checkout.jobs.jobs, Path(wanted)
    if wanted in (*jobs, *checkout.project.upstream_scripts()) or _is_script(path):
        return named_job(checkout, wanted, Path.cwd())
    if len(wanted) < 100 and not path.exists() and not session.store.find(wanted):
        raise UsageError(
            f"'{wanted}' is not a job, a run or a file",
            f"{did_you_mean(wanted, jobs)}`tfci list` shows the jobs, and `tfci runs` the runs.",
        )
    return None


def _is_script(path: Path) -> bool:
    if path.suffix in (".sh", ".bash") or not os.path.isfile(path):  # noqa: PTH113 (long words)
        return path.suffix in (".sh", ".bash")
    with path.open("rb") as file:
        return file.read(2) == b"#!"
