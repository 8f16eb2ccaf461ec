"""The Reporter of a task: it writes to a file, which any connection can follow."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tfci.model.configured import Step
from tfci.model.plan import SandboxSpec
from tfci.model.record import Record
from tfci.util.masking import Secrets
from tfci.util.signals import stop_signals_blocked
from tfci.workers.frames import CHUNK, frame
from tfci.workers.messages import Event


class EventWriter:
    def __init__(self, path: Path, secrets: Secrets) -> None:
        self._file = path.open("ab", buffering=0)
        self._mask = secrets.mask

    def _write(self, event: Event, payload: bytes = b"") -> None:
        data = frame(event, payload)
        with stop_signals_blocked(), suppress(ValueError):
            try:
                is_whole = self._file.write(data) == len(data)
            except OSError:
                is_whole = False
            if not is_whole:  # the disk is full, and nothing may follow half a frame
                self._file.close()

    def aside(self, text: str) -> None:
        self._write(Event("aside", self._mask(text)))

    def notice(self, text: str) -> None:
        self._write(Event("notice", self._mask(text)))

    def warning(self, text: str) -> None:
        self._write(Event("warning", self._mask(text)))

    def run_started(self, record: Record) -> None:
        self._write(Event("started", record=record))

    def shell_started(self, step: Step, sandbox: SandboxSpec, *, in_clone: bool) -> None:
        """A task with a shell reports to its terminal."""

    @contextmanager
    def _block(self, event: Event) -> Iterator[None]:
        self._write(event)
        try:
            yield
        finally:
            self._write(Event("end"))

    @contextmanager
    def progress(self, title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        with self._block(Event("progress", self._mask(title))):
            yield lambda _done: None

    @contextmanager
    def step(self, step: Step) -> Iterator[Callable[[bytes], None]]:
        def show(output: bytes) -> None:
            for start in range(0, len(output), CHUNK):
                self._write(Event("output"), output[start : start + CHUNK])

        with self._block(Event("step", step.name)):
            yield show
