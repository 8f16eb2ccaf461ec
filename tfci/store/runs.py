"""One checkout's records: a folder a run, outside the checkout."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tfci.model import codec, files
from tfci.model.errors import UsageError
from tfci.model.folders import user_folder
from tfci.model.plan import fingerprint
from tfci.model.record import RECORD_FORMAT, Record

RECORD_FILE = "record.json"
LOG_FILE = "script.log"


@dataclass(frozen=True)
class RunFolder:
    """Named START-ID, so that sorting by name is sorting by time."""

    path: Path

    @property
    def id(self) -> str:
        return self.path.name.rpartition("-")[2]

    @property
    def record_file(self) -> Path:
        return self.path / RECORD_FILE

    @property
    def log(self) -> Path:
        return self.path / LOG_FILE

    @property
    def artifacts(self) -> Path:
        return self.path / "artifacts"

    def save(self, record: Record) -> None:
        files.write_atomically(self.record_file, codec.to_json(record))


def record_at(path: Path) -> Path | None:
    """The path itself if it is a file, or the record in it if it is a run's folder."""
    return next(filter(os.path.isfile, (path, path / RECORD_FILE)), None)


def read_record(path: Path) -> Record:
    try:
        return codec.decode(Record, codec.read_versioned(path, RECORD_FORMAT))
    except ValueError as problem:
        raise UsageError(
            f"cannot read {path} as a record: {problem}",
            f"give the {RECORD_FILE} of a run, or an id from `tfci runs`.",
        ) from None


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def of_checkout(cls, root: Path) -> "Store":
        name = re.sub(r"[^\w.-]", "_", root.name, flags=re.ASCII)[:40]
        return cls(user_folder("XDG_STATE_HOME", ".local/state") / f"{name}-{fingerprint(root)}")

    @property
    def commits(self) -> Path:
        return self.folder / "commits"

    @property
    def changes(self) -> Path:
        return self.folder / "changes"

    @property
    def _runs(self) -> Path:
        return self.folder / "runs"

    @property
    def _running(self) -> Path:
        """Has a file for each unfinished run, which stays locked while its process lives."""
        return self.folder / "running"

    @contextmanager
    def new_run(self, started: datetime) -> Iterator[RunFolder]:
        name = f"{started:%Y%m%dT%H%M%S.%f}-{os.urandom(6).hex()}"
        files.make_ignored(self.folder, 0o700)
        run = RunFolder(self._runs / name)
        with files.lock(self._running / name):
            run.path.mkdir(parents=True)
            yield run
            (self._running / name).unlink()

    def keep_changes(self, packs: Path) -> None:
        """Takes a snapshot's packs. Runs with equal changes share one copy."""
        for pack in packs.iterdir():
            if (self.changes / pack.name).exists():
                continue
            self.changes.mkdir(exist_ok=True)
            with files.replacing(self.changes / pack.name) as draft:
                shutil.copyfile(pack, draft)

    def runs(self) -> list[RunFolder]:
        """Newest first."""
        records = sorted(self._runs.glob(f"*/{RECORD_FILE}"), reverse=True)
        return [RunFolder(record.parent) for record in records]

    def find(self, wanted: str) -> Path:
        """The record file for an id, a prefix of one, `last`, or a path."""
        runs = self.runs()
        found = runs[:1] if wanted == "last" else [r for r in runs if r.id.startswith(wanted)]
        if len(found) == 1:
            return found[0].record_file
        if found:
            raise UsageError(
                f"{len(found)} runs start with '{wanted}'", "give more of the id from `tfci runs`."
            )
        if path := record_at(Path(wanted)):
            return path
        raise UsageError(
            f"no run '{wanted}' in this checkout",
            "`tfci runs` lists them, and `tfci run JOB` makes one.",
        )

    def close_abandoned(self) -> list[str]:
        """Marks the runs whose process died as interrupted, and returns their ids."""
        closed = []
        for marker in self._running.glob("*"):
            run = RunFolder(self._runs / marker.name)
            # The folder comes after the lock, so without it the run may be just starting.
            if run.path.exists() and (lock := files.try_lock(marker)):
                with lock:
                    if _interrupt(run):
                        closed.append(run.id)
                    marker.unlink(missing_ok=True)
        return closed

    def finished_folders(self) -> list[Path]:
        """The folders that `tfci clean --records` may remove: those that no run is using."""
        folders = list(self._runs.glob("*"))
        running = {marker.name for marker in self._running.glob("*")}
        finished = [folder for folder in folders if folder.name not in running]
        shared = [] if running else [self.commits, self.changes]
        return [*finished, *filter(Path.exists, shared)]


def _interrupt(run: RunFolder) -> bool:
    try:
        record = read_record(run.record_file)
    except (FileNotFoundError, UsageError):
        return False
    if record.status != "running":
        return False
    run.save(record.ended("interrupted"))
    return True
