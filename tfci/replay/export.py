"""Writing a run as a bundle, with what no remote has of its source."""

from pathlib import Path

from tfci.replay.original import Original
from tfci.session import Session
from tfci.source.packs import pack_reader
from tfci.store.bundle import write_bundle
from tfci.util.errors import UsageError


def export(
    session: Session, original: Original, output: str | None, *, artifacts: bool
) -> tuple[Path, bool]:
    """Returns the file, and whether it has any of the source."""
    record, destination = original.record, Path(output or ".")
    assert record
    if destination.is_dir() or str(output).endswith("/"):
        destination /= f"tfci-{record.id}.zip"
    elif destination.exists() and not destination.is_file():
        raise UsageError(f"-o: {destination} is not a plain file", "give a file's name.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with pack_reader() as reader:
        gathered = reader.gather(record.source, original.packs())
        write_bundle(record, original.folder, gathered, destination, artifacts=artifacts)
    if record.source.changes and not gathered:
        session.reporter.warning(
            "the run's uncommitted changes are not at hand, so the bundle lacks them."
        )
    return destination, gathered is not None
