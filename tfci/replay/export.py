"""Writing a run as a bundle, with what no remote has of its source."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from tfci.model.phrases import first_few
from tfci.model.plan import Source
from tfci.model.record import Record
from tfci.replay.original import Original
from tfci.replay.why_reports import reports_on
from tfci.session import Session
from tfci.source.packs import PackReader
from tfci.source.unpushed import unpushed_packs
from tfci.store.bundle import write_bundle
from tfci.store.runs import WHY_FOLDER, RunFolder
from tfci.util.errors import UsageError


def export(
    session: Session,
    original: Original,
    output: str | None,
    more: Mapping[str, Path],
    *,
    artifacts: bool,
) -> tuple[Path, bool]:
    """`more` are further members. Returns the file, and whether it has any of the source."""
    record, destination = original.record, Path(output or ".")
    assert record
    if artifacts:
        _require_artifacts(record, original.folder)
    reports = reports_on(record.id, session.store.why_reports)
    more = {**more, **{f"{WHY_FOLDER}/{path.name}": path for path in reports}}
    if destination.is_dir() or str(output).endswith("/"):
        destination /= f"tfci-{record.id}.zip"
    elif destination.exists() and not destination.is_file():
        raise UsageError(f"-o: {destination} is not a plain file", "give a file's name.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        packs = _packs(session, record.source, original.folder, Path(scratch))
        gathered = PackReader(Path(scratch)).gather(record.source, packs)
        write_bundle(record, original.folder, gathered, destination, artifacts=artifacts, more=more)
    if record.source.changes and not gathered:
        session.reporter.warning(
            "the run's uncommitted changes are not at hand, so the bundle lacks them."
        )
    return destination, gathered is not None


def _require_artifacts(record: Record, folder: RunFolder | None) -> None:
    names = [each.name for each in record.artifacts]
    if missing := [n for n in names if not (folder and (folder.artifacts / n).is_file())]:
        raise UsageError(
            f"the run's files are not here, only their names and hashes: {first_few(missing)}",
            "export it where it ran. Or build them again with `tfci repro`, and export that run.",
        )


def _packs(session: Session, source: Source, folder: RunFolder | None, scratch: Path) -> list[Path]:
    if folder is None or folder.path.parent != session.store.runs_folder:
        return folder.packs(source) if folder else []
    commits = unpushed_packs(session.repository, source, scratch)
    stored = (session.store.commits / f"{each.commit}.pack" for each in source.with_submodules())
    # A commit that was pushed since may have gone to a fork, which the bundle's reader cannot know.
    is_pushed_since = {pack.name for pack in stored if pack.exists()} - {
        p.name for p in commits or ()
    }
    return folder.packs(source, None if is_pushed_since else commits)
