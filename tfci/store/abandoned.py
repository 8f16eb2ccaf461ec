"""Closing the records of runs whose process died."""

from contextlib import suppress

from tfci.store.records import read_record
from tfci.store.runs import RunFolder, Store
from tfci.util import files
from tfci.util.errors import UsageError


def close_abandoned(store: Store) -> list[str]:
    """Marks them as interrupted, and returns their ids."""
    closed = []
    for marker in store.running.glob("*"):
        run = RunFolder(store.runs_folder / marker.name)
        # The folder comes after the lock, so without it the run may be just starting.
        if run.path.exists() and (lock := files.try_lock(marker)):
            # On a full disk it stays as it is, and `tfci clean` can still make room.
            with lock, suppress(OSError):
                if _interrupt(run):
                    closed.append(run.id)
                marker.unlink(missing_ok=True)
    return closed


def _interrupt(run: RunFolder) -> bool:
    try:
        record = read_record(run.record_file)
    except FileNotFoundError:
        files.remove(run.path)  # it never got as far as a record
        return False
    except UsageError:
        return False
    for draft in run.path.glob(f"{files.DRAFT_PREFIX}*"):
        files.remove(draft)
    if record.status != "running":
        return False
    run.save(record.ended("interrupted"))
    return True
