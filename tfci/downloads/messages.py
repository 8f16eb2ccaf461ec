"""A request from a step, and a response from an upstream server."""

from collections.abc import Callable, Iterator
from typing import IO
from urllib.parse import urlsplit

from msgspec import Struct

Headers = list[tuple[str, str]]

CHUNK_BYTES = 1 << 18
_MAX_READ_BODY = 8 << 20
HOP_BY_HOP = {
    *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"),
    *("te", "trailer", "transfer-encoding", "upgrade", "alt-svc", "expect", "content-length"),
}


def value_of(headers: Headers, name: str) -> str:
    return ", ".join(value for key, value in headers if key.lower() == name)


def without(headers: Headers, *names: str) -> Headers:
    return [(key, value) for key, value in headers if key.lower() not in names]


class UpstreamFailure(Exception):
    """No whole response came."""


class Request(Struct, frozen=True, kw_only=True):
    method: str
    url: str
    headers: Headers
    body: IO[bytes] | None = None
    size: int = 0

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    def header(self, name: str) -> str:
        return value_of(self.headers, name)

    def chunks(self) -> Iterator[bytes]:
        if self.body:
            self.body.seek(0)
            while chunk := self.body.read(CHUNK_BYTES):
                yield chunk

    def small_body(self) -> bytes | None:
        return b"".join(self.chunks()) if self.size <= _MAX_READ_BODY else None


class Response(Struct, frozen=True, kw_only=True):
    status: int
    headers: Headers
    length: int | None
    chunks: Iterator[bytes]  # raises UpstreamFailure
    close: Callable[[], None] = lambda: None
