"""Slots: each owns a HOME, a build's outputs and a warm container, and serves one run at once."""

import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from tfci.util import codec, files
from tfci.util.folders import Cache


class SlotState(Struct, frozen=True):
    busy: bool = False  # still true while nobody holds the lock if tfci was killed
    engine: str | None = None  # the address of the engine that may have its container
    unmasked_files: tuple[str, ...] = ()  # globs of what goes when the run ends
    process: str = ""  # a hash of the CPUs and limits that its warm server has inherited
    engine_of_services: str | None = None  # its containers are there, also for a run on the host


class Slot:
    """A slot that this process holds until `release`."""

    def __init__(self, folder: Path, lock: BinaryIO | None = None) -> None:
        """Without `lock`, the caller has it."""
        self.folder = folder
        self._lock = lock
        # Steps see only this part, at the same path in Docker as on the host.
        self.work = folder / "work"
        self.home = self.work / "home"
        self.output = self.work / "output"
        self.scratch = self.work / "scratch"  # may hold secrets, so it never outlives a run
        self.shims = self.scratch / "bin"  # first on each step's PATH
        self.inputs = self.scratch / "inputs"
        self.temporary = self.scratch / "tmp"
        self.machine = self.scratch / "machine"  # stand-ins for a CI service's folders
        self.system_gitconfig = self.scratch / "gitconfig"  # one that steps can write
        self.unproxied = self.scratch / "unproxied.env"  # takes a program off the recording proxy
        self.process_report = self.scratch / "process"
        self.env_file = self.scratch / "carried.env"
        self.pid_file = self.work / "step.pid"
        self.shell_input = self.work / "shell.input"

    @classmethod
    def try_take(cls, folder: Path) -> "Slot | None":
        # Beside the folder, so that removing the slot never removes a held lock.
        lock = files.try_lock(folder.with_suffix(".lock"))
        return cls(folder, lock) if lock else None

    @classmethod
    def take_first_free(cls, cache: Cache, family: str) -> "Slot":
        """Slots of one family can stand in for each other."""
        attempts = (cls.try_take(cache.slots / f"{family}-{n}") for n in itertools.count())
        return next(slot for slot in attempts if slot)

    @property
    def state(self) -> SlotState:
        return read_state(self.folder)

    def begin(self, engine: str | None, unmasked_files: tuple[str, ...], process: str) -> None:
        # A step could have left a link here, for tfci to write through.
        if self.home.is_symlink():
            self.home.unlink()
        self.home.mkdir(parents=True, exist_ok=True)
        self._save(SlotState(True, engine, unmasked_files, process))
        files.make_empty(self.output)
        files.make_empty(self.scratch)
        self.shims.mkdir()
        self.temporary.mkdir()
        self.system_gitconfig.write_text("[include]\n\tpath = /etc/gitconfig\n")
        self._configure_git()

    def note_engine_of_services(self, address: str) -> None:
        self._save(replace(self.state, engine_of_services=address))

    def note_use(self) -> None:
        """A container's keeper counts any change to this file as use."""
        files.write_atomically(self.pid_file, f"taken-{os.urandom(4).hex()}\n")

    def empty_home(self) -> None:
        files.make_empty(self.home)
        self._configure_git()

    def _configure_git(self) -> None:
        # The caller's own git config, which may vouch for the checkout, is out of reach here.
        files.write_atomically(self.home / ".gitconfig", "[safe]\n\tdirectory = *\n")

    def finish(self, *, was_killed: bool = False) -> None:
        """Says that nothing of the last run is still running."""
        files.remove(self.scratch)
        files.remove(self.shell_input)
        state = self.state
        for pattern in state.unmasked_files:
            for path in list(self.work.glob(pattern)):
                if path.parent.resolve().is_relative_to(self.work.resolve()):
                    files.remove(path)
        # The engine may still be making a container that the killed run had asked for.
        late = state.engine_of_services if was_killed else None
        self._save(SlotState(engine=state.engine, process=state.process, engine_of_services=late))

    def release(self) -> None:
        if self._lock:
            self._lock.close()

    def _save(self, state: SlotState) -> None:
        files.write_atomically(self.folder / "state.json", codec.to_json(state))


def read_state(folder: Path) -> SlotState:
    try:
        return codec.decode(SlotState, json.loads((folder / "state.json").read_bytes()))
    except (FileNotFoundError, ValueError):
        return SlotState()


def slot_folders(cache: Cache) -> Iterator[Path]:
    return (path for path in sorted(cache.slots.glob("[!.]*")) if path.is_dir())
