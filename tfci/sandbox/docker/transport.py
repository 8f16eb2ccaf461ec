"""Requests to an engine's HTTP API.

Importing docker-py takes longer than a whole step, so a Unix socket is reached with http.client.
client.py has what needs the library.
"""

import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import NamedTuple, Protocol

from msgspec import Struct

TIMEOUT_SECONDS = 120
FIRST_REFUSAL, NOT_FOUND, CONFLICT = 300, 404, 409  # of HTTP's statuses
_UPGRADE = {"Content-Type": "application/json", "Connection": "Upgrade", "Upgrade": "tcp"}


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
    path: str

    def send(self, method: str, target: str, body: bytes, kind: str) -> Answer:
        with self._connection() as connection:
            connection.request(method, target, body, {"Content-Type": kind})
            said = connection.getresponse()
            return Answer(said.status, {k.lower(): v for k, v in said.getheaders()}, said.read())

    def attach(self, execution: str) -> socket.socket:
        with self._connection() as connection:
            stream: socket.socket = connection.sock.dup()
            connection.request("POST", f"/exec/{execution}/start", b"{}", _UPGRADE)
            said = HTTPResponse(stream)
            said.fp = stream.makefile("rb", 0)  # type: ignore[assignment]  # or it takes output too
            said.begin()
            if said.status >= FIRST_REFUSAL:
                raise Refusal(said.read().decode(errors="replace"), said.status)
            return stream

    @contextmanager
    def _connection(self) -> Iterator[HTTPConnection]:
        try:
            with socket.socket(socket.AF_UNIX) as stream:
                stream.settimeout(TIMEOUT_SECONDS)
                stream.connect(self.path)
                connection = HTTPConnection("docker")
                connection.sock = stream
                yield connection
        except (OSError, HTTPException) as error:
            raise ConnectionError from error
