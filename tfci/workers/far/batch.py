"""A batch job. It runs the tasks in its folder in turn, until it is told that no more will come."""

import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from tfci.util import files
from tfci.util.signals import STOP_SIGNALS
from tfci.workers.far import slurm
from tfci.workers.far.processes import fork, write_script
from tfci.workers.far.tasks import Task
from tfci.workers.messages import Ending

_POLL_SECONDS = 0.05
_FORSAKEN_SECONDS = 180  # longer than a network file system keeps what it knows of a file


class BatchJob(Struct, frozen=True):
    """It lives in the folder of its first task."""

    first: Task

    @property
    def _queue(self) -> Path:
        return self.first.folder / "queue"

    @property
    def _held(self) -> Path:
        """The connection touches it for as long as it may send further tasks."""
        return self.first.folder / "held"

    def submit(
        self, options: Sequence[str], title: str, after: Sequence[str], *, hold: bool
    ) -> str:
        self._queue.mkdir()
        self.add(self.first)
        if hold:
            self._held.touch()
        script = write_script(self.first.folder / "batch.sh", "batch", self.first.folder)
        return slurm.submit(options, script, title, after)

    def add(self, task: Task) -> None:
        (self._queue / task.name).touch()

    def keep(self) -> None:
        with suppress(OSError):
            os.utime(self._held)

    def let_go(self) -> None:
        self._held.unlink(missing_ok=True)

    def run(self, execute: Callable[[Task], int]) -> int:
        """Returns the last task's exit code, by which Slurm starts the jobs that depend on it."""
        children, signals, code = list[int](), list[int](), 1

        def stop(number: int, _frame: object) -> None:
            signals.append(number)
            for child in children:
                with suppress(ProcessLookupError):
                    os.kill(child, number)

        for number in STOP_SIGNALS:
            signal.signal(number, stop)
        while not signals and (task := self._next(signals)):
            children.append(fork(partial(execute, task)))
            code = os.waitstatus_to_exitcode(os.waitpid(children[0], 0)[1])
            children.clear()
            if task.folder.exists() and task.ending() is None:
                task.end(Ending(failure=task.died(), is_stopped=bool(signals)))
        return 0 if code == 0 and not signals else 1

    def _next(self, signals: list[int]) -> Task | None:
        stamp, seen = None, time.monotonic()
        while not signals:
            now = files.stamp(self._held)  # first, so that no last task is missed
            for entry in sorted(self._queue.glob("*")):
                entry.unlink()
                return Task(self.first.folder.with_name(entry.name))
            if now != stamp:
                stamp, seen = now, time.monotonic()
            if now is None or time.monotonic() - seen > _FORSAKEN_SECONDS:
                break
            time.sleep(_POLL_SECONDS)
        return None
