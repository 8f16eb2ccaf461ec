"""Requests to an engine's HTTP API.

Importing docker-py takes longer than a whole step, and http.client a quarter of one. So a Unix
socket is spoken to directly, and client.py has what needs the library.
"""

import re
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from msgspec import Struct

TIMEOUT_SECONDS = 120
FIRST_REFUSAL, NOT_FOUND, CONFLICT = 300, 404, 409  # of HTTP's statuses
_UPGRADE = "Content-Type: application/json\r\nConnection: Upgrade\r\nUpgrade: tcp"
_BLOCK_BYTES = 4096


class Refusal(Exception):
    """The engine answers, and says no."""

    def __init__(self, explanation: str, status: int | None = None) -> None:
        super().__init__(explanation)
        self.status = status


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]  # by name in lower case
    body: bytes


class Transport(Protocol):
    """Raises ConnectionError if no whole answer comes."""

    def send(self, method: str, target: str, body: bytes, kind: str) -> Answer:
        """`kind` is the request's content type."""

    def attach(self, execution: str) -> socket.socket:
        """Starts an exec, and returns its stream."""


class UnixTransport(Struct, frozen=True):
    """With one request a connection, an answer ends where the connection does and has no chunks."""

    path: str

    def send(self, method: str, target: str, body: bytes, kind: str) -> Answer:
        with _as_connection_error():
            status, headers, stream = self._ask(
                f"{method} {target} HTTP/1.0\r\nContent-Type: {kind}", body
            )
            with stream, stream.makefile("rb") as answer:
                return Answer(status, headers, answer.read())

    def attach(self, execution: str) -> socket.socket:
        with _as_connection_error():
            status, _, stream = self._ask(
                f"POST /exec/{execution}/start HTTP/1.1\r\n{_UPGRADE}", b"{}"
            )
            if status >= FIRST_REFUSAL:
                raise Refusal(stream.recv(_BLOCK_BYTES).decode(errors="replace"), status)
        return stream

    def _ask(self, head: str, body: bytes) -> tuple[int, dict[str, str], socket.socket]:
        """The answer's status and headers, and the socket from which to read its body."""
        stream = socket.socket(socket.AF_UNIX)
        stream.settimeout(TIMEOUT_SECONDS)
        stream.connect(self.path)
        head += f"\r\nHost: docker\r\nContent-Length: {len(body)}\r\n\r\n"
        stream.sendall(head.encode() + body)
        said = b""
        while not said.endswith(b"\r\n\r\n") and (byte := stream.recv(1)):  # and none of the body
            said += byte
        if not (status := re.fullmatch(r"(?s)HTTP/\S+ (\d{3}).*\r\n\r\n", said.decode("latin-1"))):
            raise ConnectionError("the connection ended without an answer")
        pairs = re.findall(r"(?m)^([\w-]+): *(.*)\r$", status[0])
        return int(status[1]), {name.lower(): value for name, value in pairs}, stream


@contextmanager
def _as_connection_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConnectionError from error
