"""One checkout's records: a folder a run, outside the checkout."""

import functools
import marshal
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from tfci.model import codec, files
from tfci.model.errors import UsageError
from tfci.model.folders import user_folder
from tfci.model.plan import Source, Toolchain, changes_pack_name, fingerprint
from tfci.model.record import RECORD_FORMAT, Record

MAX_RECORD_MB = 256
RECORD_FILE = "record.json"
LOG_FILE = "script.log"
SOURCE_FILE = "source.pack"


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

    @property
    def inputs(self) -> Path:
        return self.path / "inputs"

    @property
    def source_pack(self) -> Path:
        return self.path / SOURCE_FILE

    def packs(self, source: Source) -> list[Path]:
        """The files that may hold what no remote has of the run's source."""
        own = [self.source_pack] if self.source_pack.is_file() else []
        is_in_store = self.path.parent.name == "runs"
        return own + (Store(self.path.parents[1]).packs(source) if is_in_store else [])

    def save(self, record: Record) -> None:
        files.write_atomically(self.record_file, codec.to_json(record))


def read_record(path: Path, shown_as: str | None = None) -> Record:
    return parse_record(path.stat().st_size, path.read_bytes, shown_as or str(path))


def parse_record(size: int, read: Callable[[], bytes], shown_as: str) -> Record:
    try:
        if size > MAX_RECORD_MB << 20:
            raise ValueError(f"it is over the limit of {MAX_RECORD_MB} MB")
        document = codec.parse_versioned(read(), RECORD_FORMAT)
        if not (tools := document.get("toolchain")):
            return codec.decode(Record, document)
        record = codec.decode(Record, document | {"toolchain": None})
        return replace(record, toolchain=_toolchain(marshal.dumps(tools, 2)))
    except ValueError as problem:
        raise UsageError(
            f"cannot read {shown_as} as a record: {problem}",
            f"give the {RECORD_FILE} of a run, or an id from `tfci runs`.",
        ) from None


@functools.lru_cache(maxsize=256)
def _toolchain(marshalled: bytes) -> Toolchain:
    """It is most of a record, and thousands of records have the same one."""
    return codec.decode(Toolchain, marshal.loads(marshalled))


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def of_checkout(cls, root: Path) -> "Store":
        name = re.sub(r"[^\w.-]", "_", root.name, flags=re.ASCII)[:40]
        return cls(user_folder("XDG_STATE_HOME", ".local/state") / f"{name}-{fingerprint(root)}")

    @classmethod
    def outside_projects(cls) -> "Store":
        """For replays that start from no checkout."""
        return cls(user_folder("XDG_STATE_HOME", ".local/state") / "no-project")

    @property
    def commits(self) -> Path:
        return self.folder / "commits"

    @property
    def changes(self) -> Path:
        return self.folder / "changes"

    @property
    def runs_folder(self) -> Path:
        return self.folder / "runs"

    @property
    def searches(self) -> Path:
        return self.folder / "searches"

    @property
    def _running(self) -> Path:
        """Has a file for each unfinished run, which stays locked while its process lives."""
        return self.folder / "running"

    @contextmanager
    def new_run(self, started: datetime) -> Iterator[RunFolder]:
        name = f"{started:%Y%m%dT%H%M%S.%f}-{os.urandom(6).hex()}"
        files.make_ignored(self.folder, 0o700)
        run = RunFolder(self.runs_folder / name)
        with files.lock(self._running / name):
            run.path.mkdir(parents=True)
            yield run
            (self._running / name).unlink()

    def keep_changes(self, packs: Path) -> None:
        """Takes a snapshot's packs. Runs with equal changes share one copy."""
        files.make_ignored(self.folder, 0o700)
        for pack in packs.iterdir():
            if (self.changes / pack.name).exists():
                continue
            self.changes.mkdir(exist_ok=True)
            with files.replacing(self.changes / pack.name) as draft:
                shutil.copyfile(pack, draft)

    def packs(self, source: Source) -> list[Path]:
        changes = [self.changes / changes_pack_name(each) for each in source.with_submodules()]
        return [*filter(Path.is_file, changes), *sorted(self.commits.glob("*.pack"))]

    def runs(self) -> list[RunFolder]:
        """Newest first."""
        records = sorted(self.runs_folder.glob(f"*/{RECORD_FILE}"), reverse=True)
        return [RunFolder(record.parent) for record in records]

    def find(self, wanted: str) -> RunFolder | None:
        """The run with an id or a prefix of one, or the `last`."""
        runs = self.runs()
        found = runs[:1] if wanted == "last" else [r for r in runs if r.id.startswith(wanted)]
        if len(found) > 1:
            raise UsageError(
                f"{len(found)} runs start with '{wanted}'", "give more of the id from `tfci runs`."
            )
        return found[0] if found else None

    def close_abandoned(self) -> list[str]:
        """Marks the runs whose process died as interrupted, and returns their ids."""
        closed = []
        for marker in self._running.glob("*"):
            run = RunFolder(self.runs_folder / marker.name)
            # The folder comes after the lock, so without it the run may be just starting.
            if run.path.exists() and (lock := files.try_lock(marker)):
                with lock:
                    if _interrupt(run):
                        closed.append(run.id)
                    marker.unlink(missing_ok=True)
        return closed

    def finished_folders(self) -> list[Path]:
        """The folders that `tfci clean --records` may remove: those that no run is using."""
        folders = list(self.runs_folder.glob("*"))
        running = {marker.name for marker in self._running.glob("*")}
        finished = [folder for folder in folders if folder.name not in running]
        shared = [] if running else [self.commits, self.changes, self.searches]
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
