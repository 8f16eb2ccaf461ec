"""The proxy's side toward the steps: its login, its TLS, and reading their requests."""

import base64
import hmac
import re
import select
import socket
import ssl
import string
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Protocol
from urllib.parse import quote, urlsplit

from tfci.downloads.authority import Authority
from tfci.downloads.messages import CHUNK_BYTES, HOP_BY_HOP, Request, without
from tfci.downloads.reply import Reply

USER = "tfci"
_TLS_HANDSHAKE = b"\x16"
_HTTP_START = re.compile(rb"[A-Z]{3,10} /")
_SERVER_SPEAKS_FIRST_SECONDS = 3
_RETRY_SECONDS = 0.1
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_.:-]{1,253}")


class Responder(Protocol):
    def respond(self, request: Request, reply: Reply) -> None: ...

    def open_tunnel(self, host: str, port: int) -> socket.socket | None:
        """For what is not HTTP/1."""

    def note(self, text: str) -> None: ...


class Server:
    def __init__(
        self, listener: socket.socket, password: str, authority: Authority, responder: Responder
    ) -> None:
        self.authority, self.responder = authority, responder
        self.login = b"Basic " + base64.b64encode(f"{USER}:{password}".encode())
        self._listener = listener
        self._clients: set[socket.socket] = set()
        self._closed = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        for each in (self._listener, *self._clients.copy()):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._closed.is_set():
            try:
                client = self._listener.accept()[0]
            except OSError:  # it was closed, or too many files are open for now
                self._closed.wait(_RETRY_SECONDS)
            else:
                self._clients.add(client)
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        # TLS takes a socket over, so it gets a second one.
        with suppress(OSError, ValueError), client, client.dup() as own:
            own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _Handler(own, self, origin=None)
        self._clients.discard(client)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, client: socket.socket, proxy: Server, origin: str | None) -> None:
        """`origin` is that of the tunnel which the client is in."""
        self._proxy, self._origin = proxy, origin
        super().__init__(client, ("", 0), None)  # type: ignore[arg-type]

    def log_message(self, *_: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self._pass_on

    def do_CONNECT(self) -> None:
        if not self._is_allowed():
            return
        self.close_connection = True
        host, port = _host_and_port(f"https://{self.path}")
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        client = self.connection
        has_spoken = _readable([client], _SERVER_SPEAKS_FIRST_SECONDS)
        start = client.recv(4096, socket.MSG_PEEK) if has_spoken else None
        if start == b"":
            return
        if start and _HTTP_START.match(start):
            _Handler(client, self._proxy, _origin("http", host, port))
        elif start and start.startswith(_TLS_HANDSHAKE) and not _offers_only_http2(start):
            self._within_tls(host, port)
        elif upstream := self._proxy.responder.open_tunnel(host, port):
            with upstream:
                _relay(client, upstream)

    def _within_tls(self, host: str, port: int) -> None:
        context = self._proxy.authority.context_for(host)
        try:
            secured = context.wrap_socket(self.connection, server_side=True)
        except ssl.SSLError as error:
            if re.search("UNKNOWN_CA|CERTIFICATE", str(error)):
                self._proxy.responder.note(
                    f"a client refused the proxy's certificate for {host}. If it has to keep its "
                    "own list of authorities, name that host in NO_PROXY"
                )
            return
        with secured:
            _Handler(secured, self._proxy, _origin("https", host, port))

    def _is_allowed(self) -> bool:
        given = self.headers.get("Proxy-Authorization", "").encode()
        if self._origin or hmac.compare_digest(given, self._proxy.login):
            return True
        self.send_response(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
        self.send_header("Proxy-Authenticate", 'Basic realm="tfci"')
        self.send_header("Content-Length", "0")
        self.send_header("Connection", "close")
        self.end_headers()
        return False

    def _pass_on(self) -> None:
        if not self._is_allowed():
            return
        url = f"{self._origin}{self.path}" if self.path.startswith("/") else self.path
        url = quote(url, safe=string.punctuation, encoding="latin-1")  # as it was read
        parts = urlsplit(url)
        origin = _origin(parts.scheme, *_host_and_port(url))
        with tempfile.SpooledTemporaryFile(CHUNK_BYTES) as body:
            for chunk in self._body():
                body.write(chunk)
            request = Request(
                method=self.command,
                url=origin + (parts.path or "/") + f"?{parts.query}" * bool(parts.query),
                headers=without(self.headers.items(), *HOP_BY_HOP),
                body=body if body.tell() else None,
                size=body.tell(),
            )
            reply = Reply(self.connection, request, is_http_1_1=self.request_version >= "HTTP/1.1")
            self._proxy.responder.respond(request, reply)
        self.close_connection |= not reply.is_reusable

    def _body(self) -> Iterator[bytes]:
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            yield from self._exactly(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline(200).partition(b";")[0], 16):
            yield from self._exactly(size)
            self.rfile.readline(2)
        while self.rfile.readline(CHUNK_BYTES).strip():  # trailers
            pass

    def _exactly(self, size: int) -> Iterator[bytes]:
        while size > 0:
            if not (chunk := self.rfile.read(min(size, CHUNK_BYTES))):
                raise ConnectionError
            size -= len(chunk)
            yield chunk


def _host_and_port(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    if parts.scheme not in _DEFAULT_PORTS or not _HOST.fullmatch(parts.hostname or ""):
        raise ValueError(url)
    return str(parts.hostname), parts.port or _DEFAULT_PORTS[parts.scheme]


def _origin(scheme: str, host: str, port: int) -> str:
    name = f"[{host}]" if ":" in host else host
    return f"{scheme}://{name}" + f":{port}" * (port != _DEFAULT_PORTS[scheme])


def _offers_only_http2(client_hello: bytes) -> bool:
    """As gRPC does. The list of protocols is plain text, each after its length."""
    return b"\x02h2" in client_hello and b"\x08http/1." not in client_hello


def _readable(sockets: list[socket.socket], seconds: float | None) -> list[socket.socket]:
    poll = select.poll()
    for each in sockets:
        poll.register(each, select.POLLIN)
    ready = dict(poll.poll(seconds and seconds * 1000))
    return [each for each in sockets if each.fileno() in ready]


def _relay(a: socket.socket, b: socket.socket) -> None:
    while True:
        for source in _readable([a, b], None):
            if not (chunk := source.recv(CHUNK_BYTES)):
                return
            (b if source is a else a).sendall(chunk)
