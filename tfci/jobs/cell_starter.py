"""Starts the cells' processes, as forks of one that has loaded tfci already.

The matrix's own process cannot fork, since it has threads. multiprocessing's fork server listens
in the temporary folder, where a path may be too long for a socket, and a kill would leave it.
"""

import gc
import importlib
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import reduction, resource_tracker
from multiprocessing.connection import Connection
from typing import NoReturn

from tfci.util.errors import InfrastructureError
from tfci.util.signals import stop_signals_blocked

Work = Callable[[Connection], None]

# What tfci loads only when it is needed, and nearly every cell needs.
_PRELOADED = ("fsspec", "tfci.sandbox.host", "tfci.sandbox.docker.sandbox")


class CellStarter:
    def __init__(self) -> None:
        resource_tracker.ensure_running()  # its start would unblock the signals
        self._control, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,))
        with stop_signals_blocked():  # for good there, and in a cell until it has its handlers
            self._process.start()
        theirs.close()

    def start(self, work: Work, writer: Connection) -> "CellProcess":
        """The new process calls `work` with its own copy of `writer`."""
        return CellProcess(self, self._ask(work, writer))

    def exit_code(self, pid: int) -> int:
        """Waits for it."""
        return self._ask(pid)

    def close(self) -> None:
        self._control.close()
        self._process.join()

    def _ask(self, request: Work | int, writer: Connection | None = None) -> int:
        try:
            self._control.send(request)
            if writer:
                reduction.send_handle(self._control, writer.fileno(), os.getpid())
            answer: int | OSError = self._control.recv()
        except (EOFError, OSError):
            raise InfrastructureError(
                "the process that starts the matrix's cells has died",
                "check the free memory, and run the matrix again with --resume.",
            ) from None
        if isinstance(answer, OSError):
            raise answer
        return answer


class CellProcess:
    def __init__(self, starter: CellStarter, pid: int) -> None:
        self._starter, self._pid = starter, pid
        self.exitcode: int | None = None

    def terminate(self) -> None:
        if self.exitcode is None:  # until then, no other process can get its number
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGTERM)

    def join(self) -> None:
        if self.exitcode is None:
            self.exitcode = self._starter.exit_code(self._pid)


def _serve(control: Connection) -> NoReturn:
    gc.set_threshold(100_000)
    for name in _PRELOADED:
        importlib.import_module(name)
    with suppress(EOFError, OSError):  # the matrix has ended
        while True:
            request = control.recv()
            if isinstance(request, int):
                control.send(os.waitstatus_to_exitcode(os.waitpid(request, 0)[1]))
                continue
            with Connection(reduction.recv_handle(control), readable=False) as writer:
                os.set_inheritable(writer.fileno(), False)
                control.send(_fork(request, writer, control))
    os._exit(0)


def _fork(work: Work, writer: Connection, control: Connection) -> int | OSError:
    try:
        if pid := os.fork():
            return pid
    except OSError as error:
        return error
    try:
        control.close()
        work(writer)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # py-rattler's threads can crash an interpreter that is shutting down
