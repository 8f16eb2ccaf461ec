"""One checkout's records: a folder a run, outside the checkout."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from tfci.util import codec, files
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint
from tfci.util.folders import user_folder

if TYPE_CHECKING:  # every command opens the store, and most need no record
    from datetime import datetime

    from tfci.model.plan import Source
    from tfci.model.record import Artifact, Record

RECORD_FILE = "record.json"
LOG_FILE = "script.log"
SOURCE_FILE = "source.pack"
DOWNLOADS_FOLDER = "downloads"
WHY_FOLDER = "why"  # the reports of `tfci why`, in a store and in a bundle
STAGED_BUNDLE = "run.zip"  # in staging it is written last, so it also says that the rest is there


class RunFolder(Struct, frozen=True):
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
    def downloads(self) -> Path:
        return self.path / DOWNLOADS_FOLDER

    @property
    def unfetched(self) -> Path:
        """It exists while a worker has the run's result, and says where."""
        return self.path / "unfetched.json"

    @property
    def is_in_a_store(self) -> bool:
        return self.path.parent.name == "runs"

    @property
    def source_pack(self) -> Path:
        return self.path / SOURCE_FILE

    def packs(self, source: "Source", commits: Sequence[Path] | None = None) -> list[Path]:
        """The files that may hold what no remote has of the run's source."""
        own = [self.source_pack] if self.source_pack.is_file() else []
        store = Store(self.path.parents[1]) if self.is_in_a_store else None
        return own + (store.packs(source, commits) if store else [])

    def save(self, record: "Record") -> None:
        files.write_atomically(self.record_file, codec.to_line_a_key(record))


class Run(Struct, frozen=True):
    """A run that has ended, with its files."""

    record: "Record"
    folder: RunFolder

    def fetch(self, artifact: "Artifact", scratch: Path) -> Path:
        """The file on this machine. A copy, if one is needed, goes into `scratch`."""
        return self.folder.artifacts / artifact.name


def new_run_name(started: "datetime") -> str:
    return f"{started:%Y%m%dT%H%M%S.%f}-{os.urandom(6).hex()}"


def all_stores() -> Path:
    return user_folder("XDG_STATE_HOME", ".local/state")


def _readable(root: Path) -> str:
    return re.sub(r"[^\w.-]", "_", root.name, flags=re.ASCII)[:40]


def may_have_unfinished_runs(root: Path | None) -> bool:
    """Quicker than finding the checkout's very store."""
    return any(all_stores().glob(f"{_readable(root) if root else 'no'}-*/running/*"))


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.commits = folder / "commits"
        self.changes = folder / "changes"
        self.runs_folder = folder / "runs"
        self.searches = folder / "searches"
        self.why_reports = folder / WHY_FOLDER
        self.running = folder / "running"  # a file for each unfinished run, locked while it lives

    @classmethod
    def of_checkout(cls, root: Path) -> "Store":
        return cls(all_stores() / f"{_readable(root)}-{fingerprint(root)}")

    @classmethod
    def outside_projects(cls) -> "Store":
        """For replays that start from no checkout."""
        return cls(all_stores() / "no-project")

    @contextmanager
    def new_run(self, name: str) -> Iterator[RunFolder]:
        files.make_ignored(self.folder, 0o700)
        run = RunFolder(self.runs_folder / name)
        with files.lock(self.running / name):
            run.path.mkdir(parents=True)
            yield run
            (self.running / name).unlink()

    def hold(self) -> None:
        """Keeps `tfci clean` off all records, for a command that goes on reading them."""
        with suppress(OSError):  # they can be read where they cannot be written
            files.make_ignored(self.folder, 0o700)
            files.hold(self.runs_folder)

    def keep_changes(self, packs: Mapping[str, bytes]) -> None:
        """Takes a snapshot's packs. Runs with equal changes share one copy."""
        files.make_ignored(self.folder, 0o700)
        files.hold(self.changes)
        for name, pack in packs.items():
            if not (self.changes / name).exists():
                self.changes.mkdir(exist_ok=True)
                with files.replacing(self.changes / name) as draft:
                    draft.write_bytes(pack)

    def packs(self, source: "Source", commits: Sequence[Path] | None = None) -> list[Path]:
        """`commits` stand in for its own packs of commits, which are slow to read once many."""
        changes = [
            self.changes / name for each in source.with_submodules() for name in each.pack_names
        ]
        commits = sorted(self.commits.glob("*.pack")) if commits is None else commits
        return [*filter(Path.is_file, changes), *commits]

    def runs(self, id_start: str = "") -> Iterator[RunFolder]:
        """Newest first."""
        names = os.listdir(self.runs_folder) if self.runs_folder.exists() else []  # noqa: PTH208
        for name in sorted(names, reverse=True):
            if name[0] != "." and name.rpartition("-")[2].startswith(id_start):
                run = RunFolder(self.runs_folder / name)
                yield from [run] if run.record_file.exists() else []

    def find(self, wanted: str) -> RunFolder | None:
        """The run with an id or a prefix of one, or the `last`."""
        if wanted == "last":
            return next(self.runs(), None)
        found = list(self.runs(wanted))
        if len(found) > 1:
            raise UsageError(
                f"{len(found)} runs start with '{wanted}'", "give more of the id from `tfci runs`."
            )
        return found[0] if found else None
