"""A task's folder. It outlives the connection, and on a cluster all nodes see it."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from tfci.model.record import RUN_ID
from tfci.store.runs import RunFolder, Store, all_stores
from tfci.util import codec, files
from tfci.util.errors import TfciError, UsageError, as_tfci_error
from tfci.workers.frames import as_json
from tfci.workers.messages import Ending, Failure, Order

_FULL_BYTES = 1 << 20


def all_tasks() -> Path:
    return all_stores() / "tasks"


def failure_of(raised: TfciError | OSError) -> Failure:
    error = as_tfci_error(raised)
    return Failure(error.message, error.hint, isinstance(error, UsageError))


class Task(Struct, frozen=True):
    folder: Path

    @classmethod
    def named(cls, name: str) -> "Task":
        if not re.fullmatch(rf"[\dT.]+-{RUN_ID}", name):
            raise UsageError(f"'{name}' is not a task's name", "run the job again.")
        return cls(all_tasks() / name)

    @classmethod
    def all(cls) -> Iterator["Task"]:
        return map(cls, sorted(all_tasks().glob("[0-9]*")))

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def _order_file(self) -> Path:
        return self.folder / "order.json"

    @property
    def events(self) -> Path:
        return self.folder / "events"

    @property
    def errors(self) -> Path:
        """What its process itself printed."""
        return self.folder / "errors"

    @property
    def lock(self) -> Path:
        """Its process has it, unless that is in a batch job."""
        return self.folder / "lock"

    @property
    def wanted(self) -> Path:
        """Removing it cancels the task, which works on a full disk too."""
        return self.folder / "wanted"

    @property
    def job_file(self) -> Path:
        return self.folder / "job"

    @property
    def job(self) -> str | None:
        return files.text_if_any(self.job_file) or None

    @property
    def store(self) -> Store:
        return Store(self.folder / "store")

    @property
    def run(self) -> RunFolder:
        return RunFolder(self.store.runs_folder / self.name)

    def create(self, order: Order) -> None:
        files.make_ignored(all_tasks(), 0o700)
        self.folder.mkdir()
        self._order_file.write_bytes(as_json(order))
        for path in (self.wanted, self.events):
            path.touch()

    def order(self) -> Order:
        document = codec.parse(self._order_file.read_bytes())
        order: Order = msgspec.convert(document, Order)
        return order

    def end(self, ending: Ending) -> None:
        with suppress(OSError), files.replacing(self.folder / "ending.json") as draft:
            draft.write_bytes(as_json(ending))

    def ending(self) -> Ending | None:
        with suppress(FileNotFoundError):
            return codec.decode(Ending, codec.parse((self.folder / "ending.json").read_bytes()))
        return None

    def has_process(self) -> bool:
        if lock := files.try_lock(self.lock):
            lock.close()
        return lock is None

    def note_need(self, dependent: "Task") -> None:
        (self.folder / f"needed-by-{dependent.name}").touch()

    @property
    def dependents(self) -> list["Task"]:
        names = (each.name.removeprefix("needed-by-") for each in self.folder.glob("needed-by-*"))
        return [Task(each) for each in map(self.folder.with_name, names) if each.exists()]

    def release(self) -> None:
        """By removing a file, which works on a full disk too."""
        self._order_file.unlink(missing_ok=True)

    @property
    def is_released(self) -> bool:
        return self.events.exists() and not self._order_file.exists()

    def is_out_of_room(self) -> bool:
        return shutil.disk_usage(self.folder).free < _FULL_BYTES

    def died(self) -> Failure:
        """For one whose process is gone without an ending."""
        if self.is_out_of_room():
            hint = "`tfci clean --on WORKER --caches` frees some of it."
            return Failure(f"the disk of {self.folder} is full", hint)
        said = "".join(
            f"\n  | {each}" for each in files.text_if_any(self.errors).splitlines()[-10:]
        )
        return Failure(
            f"the run's process ended without a result{said}",
            "check whether the machine was restarted or ran out of memory, and run this again.",
        )
