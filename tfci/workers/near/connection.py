"""Requests to a worker, from any number of threads. Nothing in its replies is taken on trust."""

import itertools
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import Struct

from tfci.session import Session
from tfci.util import codec
from tfci.util.errors import InfrastructureError, TfciError, UsageError, WorkerLost
from tfci.workers.config import WorkerConfig
from tfci.workers.frames import FrameReader, frame
from tfci.workers.messages import Failure, Reply
from tfci.workers.near.transport import Transport

T = TypeVar("T")
Answer = Future[tuple[Any, bytes]]


class _Awaited(Struct, frozen=True):
    answer: Answer
    sink: Callable[[bytes], object] | None


class Connection:
    """Threads of its own read and write, so that Ctrl-C never cuts a message short."""

    def __init__(self, config: WorkerConfig, session: Session) -> None:
        self.name = config.name
        self.transport = Transport(config, session)
        self._lock = threading.Lock()
        self._is_open = False
        self._loss: TfciError | None = None
        self._numbers = itertools.count(1)
        self._awaited: dict[int, _Awaited] = {}
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    @property
    def is_up(self) -> bool:
        return self._is_open and self._loss is None

    def ask(self, request: Struct, kind: type[T]) -> T:
        return self.decoded(kind, self.send(request).result()[0])

    def decoded(self, kind: type[T], value: object) -> T:
        try:
            return codec.decode(kind, value)
        except ValueError as problem:
            raise self.unreadable(problem) from None

    def unreadable(self, problem: object) -> WorkerLost:
        return WorkerLost(
            f"cannot read what worker {self.name} sent: {problem}",
            f"check that nothing there prints into the connection: `tfci doctor --on {self.name}`.",
        )

    def error_of(self, failure: Failure, *, is_stopped: bool = False) -> TfciError:
        kind = UsageError if failure.is_usage else WorkerLost if is_stopped else InfrastructureError
        return kind(f"on worker {self.name}: {failure.message}", failure.hint)

    def send(
        self, request: Struct, payload: bytes = b"", sink: Callable[[bytes], object] | None = None
    ) -> Answer:
        """`sink` gets the payloads of a reply that comes in parts."""
        self.open()
        with self._lock:
            if self._loss:
                raise self._loss
            number, answer = next(self._numbers), Answer()
            self._awaited[number] = _Awaited(answer, sink)
            self._outgoing.put(frame({"number": number, "body": request}, payload))
            return answer

    def open(self) -> None:
        """The first call waits for the worker, and installs tfci there if need be."""
        if not self._is_open:
            self.transport.greet()
            self._is_open = True
            for work in (self._read, self._write):
                threading.Thread(target=work, daemon=True).start()

    def _write(self) -> None:
        with suppress(OSError):  # the reader says so
            while True:
                self.transport.pipe.write(self._outgoing.get())
                self.transport.pipe.flush()

    def _read(self) -> None:
        frames = FrameReader()
        try:
            while True:
                for header, payload in frames.feed(self.transport.read()):
                    self._deliver(codec.decode(Reply, header), payload)
        except OSError as error:
            why = f": {error}" if str(error) else self.transport.last_words()
            loss = WorkerLost(
                f"the connection to worker {self.name} was lost{why}",
                "check the network, and run this again.",
            )
        except ValueError as problem:
            loss = self.unreadable(problem)
        with self._lock:
            self._loss = loss
            for each in self._awaited.values():
                each.answer.set_exception(loss)

    def _deliver(self, reply: Reply, payload: bytes) -> None:
        if (awaited := self._awaited.pop(reply.to, None)) is None:
            return
        try:
            if reply.failure:
                raise self.error_of(reply.failure)
            if awaited.sink:
                awaited.sink(payload)
        except (TfciError, OSError, ValueError) as error:  # the last from a sink that is closed
            awaited.answer.set_exception(error)
            return
        if reply.is_last:
            awaited.answer.set_result((reply.value, payload))
        else:
            self._awaited[reply.to] = awaited
