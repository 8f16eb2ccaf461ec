"""Writing a response to a step, so that one which is cut short never looks whole."""

import socket
import struct
from contextlib import suppress
from http import HTTPStatus
from http.client import responses

from tfci.downloads.messages import HOP_BY_HOP, Headers, Request, without

_WITHOUT_A_BODY = (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED)
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Reply:
    """Unless `end` is called, the connection breaks. A client that has gone raises no error."""

    def __init__(self, client: socket.socket, request: Request, *, is_http_1_1: bool) -> None:
        self.is_reusable = False
        self.is_heard = True
        self._client, self._request, self._is_http_1_1 = client, request, is_http_1_1
        self._has_body = self._is_chunked = self._ends_by_closing = False

    def start(self, status: int, headers: Headers, length: int | None) -> None:
        self._has_body = self._request.method != "HEAD" and status not in _WITHOUT_A_BODY
        is_open_ended = self._has_body and length is None
        self._is_chunked = is_open_ended and self._is_http_1_1
        self._ends_by_closing = is_open_ended and not self._is_http_1_1
        if self._ends_by_closing:
            self._set_linger(_RESET_ON_CLOSE)
        lines = [f"HTTP/1.1 {status} {responses.get(status, '')}"]
        lines += [f"{name}: {value}" for name, value in without(headers, *HOP_BY_HOP)]
        lines += [f"Content-Length: {length}"] * (length is not None)
        lines += ["Transfer-Encoding: chunked"] * self._is_chunked
        self._send("\r\n".join([*lines, "", ""]).encode("latin-1", "replace"))

    def write(self, chunk: bytes) -> None:
        if chunk and self._has_body:
            self._send(b"%x\r\n%b\r\n" % (len(chunk), chunk) if self._is_chunked else chunk)

    def end(self) -> None:
        if self._is_chunked:
            self._send(b"0\r\n\r\n")
        if self._ends_by_closing:
            self._set_linger(bytes(len(_RESET_ON_CLOSE)))
        self.is_reusable = self.is_heard and self._is_http_1_1

    def refuse(self, why: str) -> None:
        """With a status, since clients spend a minute on retries after a broken connection."""
        text = f"tfci: {why}\n".encode()
        # Without --fail, curl would save this text and succeed.
        is_curl = self._request.header("user-agent").startswith("curl/")
        self.start(HTTPStatus.FORBIDDEN, [("Content-Type", "text/plain")], len(text) + is_curl)
        self.write(text)
        if not is_curl:
            self.end()

    def _set_linger(self, value: bytes) -> None:
        with suppress(OSError):
            self._client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, value)

    def _send(self, data: bytes) -> None:
        try:
            if self.is_heard:
                self._client.sendall(data)
        except OSError:
            self.is_heard = False
