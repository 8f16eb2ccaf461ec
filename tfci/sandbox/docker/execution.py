"""One command in a running container, and its stream."""

import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tfci.sandbox.docker.engine import Engine, NotFound

_FRAME_HEADER = struct.Struct(">B3xI")  # which stream, then the payload's length
_STANDARD_ERROR = 2
_MOST_ERROR_BYTES = 4096
_EXIT_CODE_WAIT_SECONDS = 3


def _frames(data: bytes) -> Iterator[tuple[int, memoryview]]:
    """The stream and the payload of each that is whole."""
    start, view = 0, memoryview(data)
    while len(data) - start >= _FRAME_HEADER.size:
        stream, length = _FRAME_HEADER.unpack_from(data, start)
        if (start := start + _FRAME_HEADER.size + length) > len(data):
            return
        yield stream, view[start - length : start]


def payloads_in(data: bytes) -> bytes:
    return b"".join(payload for _, payload in _frames(data))


class Execution:
    def __init__(
        self, engine: Engine, container: str, words: Sequence[str], stdin: bytes = b""
    ) -> None:
        config = {"Cmd": words, "AttachStdin": bool(stdin)}
        config |= {"AttachStdout": True, "AttachStderr": True}
        self._engine = engine
        self._id = engine.call("POST", f"/containers/{container}/exec", config)["Id"]
        self._socket = engine.transport.attach(self._id)
        self._socket.sendall(stdin)
        self._unfinished = b""
        self.errors = b""  # the end of its standard error

    def read(self, timeout: float) -> bytes | None:
        """The next of its standard output: empty if none came in time, None at the stream's end."""
        self._socket.settimeout(timeout)
        try:
            data = self._socket.recv(1 << 20)
        except TimeoutError:
            return b""
        except OSError:
            data = b""
        return self._take_frames(self._unfinished + data) if data else None

    def _take_frames(self, data: bytes) -> bytes:
        payloads, start = [], 0
        for stream, payload in _frames(data):
            if stream == _STANDARD_ERROR:
                self.errors = (self.errors + payload)[-_MOST_ERROR_BYTES:]
            else:
                payloads.append(payload)
            start += _FRAME_HEADER.size + len(payload)
        self._unfinished = data[start:]
        return b"".join(payloads)

    def exit_code(self) -> int | None:
        """Once its stream has ended. None if it has not ended too."""
        deadline = time.monotonic() + _EXIT_CODE_WAIT_SECONDS
        with suppress(NotFound):
            while time.monotonic() < deadline:
                if not (state := self._engine.call("GET", f"/exec/{self._id}/json"))["Running"]:
                    code: int | None = state["ExitCode"]
                    return code
                time.sleep(0.01)
        return None
