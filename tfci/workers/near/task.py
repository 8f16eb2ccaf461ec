"""Following a task on a worker to its end."""

import concurrent.futures
import time
from collections.abc import Callable
from contextlib import ExitStack

from msgspec import Struct

from tfci.model.configured import Step
from tfci.model.reporter import Reporter
from tfci.util.errors import WorkerLost
from tfci.workers.frames import FrameReader
from tfci.workers.messages import Cancel, Ending, Event, Follow, Progress
from tfci.workers.near.connection import Answer, Connection

_POLL_SECONDS = 0.1
_SECONDS_TO_STOP = 60
_DEEPEST = 10


class Follower(Struct):
    connection: Connection
    task: str
    reporter: Reporter
    started: Callable[[object], None] | None = None  # for a run
    _has_started: bool = False
    _offset: int = 0
    _waiting: str = ""
    _blocks: list[ExitStack] = []
    _show: Callable[[bytes], None] = lambda chunk: None
    _deadline: float | None = None  # once it has been cancelled

    @property
    def is_cancelled(self) -> bool:
        return self._deadline is not None

    def to_the_end(self, is_stopped: Callable[[], bool] = lambda: False) -> Ending:
        """Ctrl-C cancels the task, whose end is still waited for."""
        frames, answer = FrameReader(), None
        try:
            while True:
                try:
                    request = Follow(self.task, self._offset, self._waiting)
                    answer = answer or self.connection.send(request)
                    (value, events), answer = self._result(answer, is_stopped), None
                    self._offset += len(events)
                    if ending := self._take(value, frames, events):
                        return ending
                except KeyboardInterrupt:
                    self._cancel()
        finally:
            while self._blocks:
                self._blocks.pop().close()

    def _result(self, answer: Answer, is_stopped: Callable[[], bool]) -> tuple[object, bytes]:
        while True:
            if is_stopped():
                self._cancel()
            if self._deadline and time.monotonic() > self._deadline:
                raise WorkerLost(
                    f"worker {self.connection.name} has not ended the run in {_SECONDS_TO_STOP} s",
                    f"check it with `tfci doctor --on {self.connection.name}`.",
                )
            if concurrent.futures.wait([answer], _POLL_SECONDS).done:
                return answer.result()

    def _cancel(self) -> None:
        if self._deadline is None:
            self._deadline = time.monotonic() + _SECONDS_TO_STOP
            self.connection.send(Cancel(self.task))

    def _take(self, value: object, frames: FrameReader, events: bytes) -> Ending | None:
        progress = self.connection.decoded(Progress, value)
        if progress.waiting and progress.waiting != self._waiting:
            self.reporter.notice(progress.waiting)
        self._waiting = progress.waiting
        try:
            whole = list(frames.feed(events))
        except ValueError as problem:
            raise self.connection.unreadable(problem) from None
        for header, payload in whole:
            self._report(self.connection.decoded(Event, header), payload)
        return progress.ending

    def _report(self, event: Event, payload: bytes) -> None:
        if event.kind == "output":
            self._show(payload)
        elif event.kind == "started":
            if self.started:
                self.started(event.record)
                self._has_started = True
        elif event.kind in ("aside", "notice", "warning"):
            getattr(self.reporter, event.kind)(event.text)
        elif event.kind == "end":
            if self._blocks:
                self._blocks.pop().close()
        elif len(self._blocks) < _DEEPEST:
            self._blocks.append(block := ExitStack())
            if event.kind == "progress":
                block.enter_context(self.reporter.progress(event.text))
            elif self._has_started:  # from which the Reporter knows not to trust the output
                block.callback(setattr, self, "_show", self._show)
                self._show = block.enter_context(self.reporter.step(Step(name=event.text, run="")))
