"""Finding and ending a slot's processes on the host. It needs Linux's /proc."""

import os
import signal
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tfci.config.settings import SLOT_VARIABLE
from tfci.sandbox.slots import Slot


class _Process(Struct, frozen=True):
    pid: int
    parent: int
    session: int
    labelled: bool
    command: bytes


def end_processes(slot: Slot, *, spare: str | None = None, sessions: Collection[int] = ()) -> None:
    """Kills the processes that carry the slot's label or are in `sessions`, and their kin."""
    label = os.fsencode(f"{SLOT_VARIABLE}={slot.work}")
    # Several rounds, because a process can fork while the others are killed.
    for _ in range(100):
        doomed = _doomed(list(_processes(label)), spare, sessions)
        if not doomed:
            return
        for pid in doomed:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)


def _doomed(processes: list[_Process], spare: str | None, sessions: Collection[int]) -> set[int]:
    # A tfci that a step started must not end itself.
    spared = {os.getsid(0)}
    if spare:
        spared |= {each.session for each in processes if each.command.startswith(spare.encode())}
    candidates = [each for each in processes if each.session not in spared]
    # A process can clear its variables, as a build's actions do. Its session or parent still tells.
    sessions = {*sessions, *(each.session for each in candidates if each.labelled)}
    doomed = {each.pid for each in candidates if each.session in sessions}
    while children := {each.pid for each in candidates if each.parent in doomed} - doomed:
        doomed |= children
    return doomed


def _processes(label: bytes) -> Iterator[_Process]:
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended, or is another user's
            state, parent, _, session = (
                (folder / "stat").read_bytes().rpartition(b") ")[2].split()[:4]
            )
            if state != b"Z":
                labelled = label in (folder / "environ").read_bytes().split(b"\0")
                yield _Process(
                    pid=int(folder.name),
                    parent=int(parent),
                    session=int(session),
                    labelled=labelled,
                    command=(folder / "cmdline").read_bytes(),
                )
