"""Starting a task's process, or a script that does."""

import os
import shlex
import signal
import traceback
from collections.abc import Callable
from pathlib import Path

from tfci.util.signals import STOP_SIGNALS
from tfci.workers.version import own_command

_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND


def fork(work: Callable[[], int]) -> int:
    """A copy of this process has its modules loaded, and has its secrets without any file."""
    if pid := os.fork():
        return pid
    code = 1
    try:
        code = work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def detach(work: Callable[[], int], errors: Path) -> None:
    """It outlives the connection, and keeps the locks that this process has now."""

    def start() -> int:
        os.setsid()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        nothing, log = os.open(os.devnull, os.O_RDONLY), os.open(errors, _APPEND, 0o600)
        for source, target in ((nothing, 0), (log, 1), (log, 2)):
            os.dup2(source, target)
        fork(work)
        return 0

    os.waitpid(fork(start), 0)


def write_script(path: Path, mode: str, folder: Path, launcher: str = "") -> Path:
    """For `tfci worker MODE FOLDER` with this process's folders, whatever variables it gets."""
    names = [each for each in ("HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME") if each in os.environ]
    lines = ["#!/usr/bin/env bash", *(f"export {n}={shlex.quote(os.environ[n])}" for n in names)]
    command = shlex.join([*own_command(), "worker", mode, str(folder)])
    path.write_bytes(os.fsencode("\n".join([*lines, "cd /", f"exec {launcher} {command}", ""])))
    return path
