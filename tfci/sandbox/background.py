"""A service from the job's own tools: a process in the sandbox, whose output is kept."""

import signal
import threading
from collections.abc import Mapping
from contextlib import suppress

from tfci.sandbox.base import Sandbox
from tfci.util.errors import InfrastructureError

_MOST_BYTES = 10 << 20
_SECONDS_TO_STOP = 3  # closing the sandbox then kills it


class BackgroundService:
    def __init__(
        self, sandbox: Sandbox, name: str, command: str, variables: Mapping[str, str]
    ) -> None:
        self._process = sandbox.start(command, variables, sandbox.slot.scratch / f"{name}.pid")
        self._output, self._is_stopped = bytearray(), False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        while not self._is_stopped and (chunk := self._process.read(0.05)) is not None:
            self._output += chunk
            if len(self._output) > 2 * _MOST_BYTES:
                # From the start of a line, because the cut may split a secret.
                self._output = self._output[-_MOST_BYTES:].partition(b"\n")[2]

    def exit_code(self) -> int | None:
        return None if self._reader.is_alive() else self._process.exit_code()

    def check(self, command: str, seconds: float) -> tuple[int | None, bytes] | None:
        """It has no container of its own to run a command in."""
        return None

    def output(self) -> bytes:
        self._reader.join(0.1)  # for what it has just written
        return bytes(self._output)

    def stop(self) -> None:
        if self._reader.is_alive():
            with suppress(InfrastructureError):
                self._process.send(signal.SIGTERM)
        self._reader.join(_SECONDS_TO_STOP)
        self._is_stopped = True
        self._reader.join()
