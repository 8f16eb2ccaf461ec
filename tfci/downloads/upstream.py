"""The proxy's side toward the servers, through the user's own proxy and certificates."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import urllib3
from msgspec.structs import replace
from urllib3.util import SKIP_HEADER

from tfci.downloads.clients import OTHER_PROXIES
from tfci.downloads.credentials import is_login_header, is_signed
from tfci.downloads.messages import (
    CHUNK_BYTES,
    Request,
    Response,
    UpstreamFailure,
    value_of,
    without,
)
from tfci.util.errors import UsageError, root_cause

Connect = Callable[[str, int, float | None], socket.socket]

CONDITIONS = ("if-none-match", "if-modified-since")
_MOST_REDIRECTS = 5
_MOST_IDLE_CONNECTIONS = 50
_FAILURES = (urllib3.exceptions.HTTPError, HTTPException, OSError, ValueError)


class Upstream:
    def __init__(
        self,
        connect: Connect,
        variables: Mapping[str, str],
        roots: Sequence[Path],
        timeout: int | None,
    ) -> None:
        self._connect, self._roots, self._timeout = connect, roots, timeout
        self._proxies = {scheme: _proxy_for(scheme, variables) for scheme in ("http", "https")}
        self._managers: dict[str, urllib3.PoolManager] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for each in list(self._managers.values()):
            each.clear()

    def send(self, request: Request) -> Response:
        """It follows the redirects that expire, so that what is recorded has a lasting URL."""
        for _ in range(_MOST_REDIRECTS):
            response = self._send(request)
            target = urljoin(request.url, value_of(response.headers, "location"))
            is_redirect = response.status // 100 == 3 and request.method in ("GET", "HEAD")
            if not (is_redirect and _may_expire(request.url, target)):
                return response
            response.close()
            headers = without(request.headers, "host")
            if urlsplit(target)[:2] != urlsplit(request.url)[:2]:
                headers = [each for each in headers if not is_login_header(each[0])]
            request = replace(request, url=target, headers=headers)
        raise UpstreamFailure("it redirects too often")

    def tunnel(self, host: str, port: int) -> socket.socket:
        """Raises OSError."""
        if not (proxy := self._proxies["https"]):
            return self._connect(host, port, self._timeout)
        at = urlsplit(proxy)
        connection = HTTPConnection(str(at.hostname), at.port)
        connection.set_tunnel(host, port, _login_for(proxy))
        connection._create_connection = lambda address, *_: self._connect(  # type: ignore[attr-defined]
            address[0], address[1], self._timeout
        )
        connection.connect()
        opened: socket.socket = connection.sock
        return opened

    def _send(self, request: Request) -> Response:
        # What is recorded is the content, whichever compression carried it.
        takes_gzip = "gzip" in request.header("accept-encoding") and not request.header("range")
        takes_gzip &= request.method != "HEAD"
        dropped = CONDITIONS if request.method in ("GET", "HEAD") else ()
        headers = urllib3.HTTPHeaderDict(without(request.headers, "accept-encoding", *dropped))
        headers["Accept-Encoding"] = "gzip" if takes_gzip else "identity"
        headers.setdefault("User-Agent", SKIP_HEADER)
        if request.body:
            headers["Content-Length"] = str(request.size)
        try:
            said = self._manager(urlsplit(request.url).scheme).urlopen(
                request.method,
                request.url,
                body=request.chunks() if request.body else None,
                headers=headers,
                redirect=False,
                preload_content=False,
                # Once more, for a connection that the server has closed meanwhile.
                retries=urllib3.Retry(1, connect=0, other=0, respect_retry_after_header=False)
                if not request.body
                else False,
            )
        except _FAILURES as error:
            raise UpstreamFailure(_reason(error)) from None
        decodes = takes_gzip and said.headers.get("Content-Encoding", "").lower() == "gzip"
        length = said.headers.get("Content-Length", "")
        is_known = length.isdigit() and not decodes and "Transfer-Encoding" not in said.headers
        return Response(
            status=said.status,
            headers=without(list(said.headers.items()), *["content-encoding"] * decodes),
            length=int(length) if is_known else None,
            chunks=_chunks(said, decodes),
            close=said.close,
        )

    def _manager(self, scheme: str) -> urllib3.PoolManager:
        with self._lock:
            if scheme not in self._managers:
                self._managers[scheme] = self._new_manager(scheme)
            return self._managers[scheme]

    def _new_manager(self, scheme: str) -> urllib3.PoolManager:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        for path in self._roots:
            with suppress(OSError):  # a server that needs it then says so
                context.load_verify_locations(*((None, path) if path.is_dir() else (path,)))
        options: dict[str, Any] = {"num_pools": _MOST_IDLE_CONNECTIONS, "timeout": self._timeout}
        options |= {"maxsize": _MOST_IDLE_CONNECTIONS, "ssl_context": context}
        manager = urllib3.PoolManager(**options)
        if proxy := self._proxies[scheme]:
            login = _login_for(proxy)
            manager = urllib3.ProxyManager(
                proxy, proxy_headers=login, proxy_ssl_context=context, **options
            )
        manager.pool_classes_by_scheme = {
            name: self._with_own_sockets(pool)
            for name, pool in manager.pool_classes_by_scheme.items()
        }
        return manager

    def _with_own_sockets(self, pool: Any) -> Any:
        def new_socket(connection: HTTPConnection) -> socket.socket:
            host = connection.host.strip("[]")
            try:
                opened = self._connect(host, connection.port, self._timeout)
            except OSError as error:
                raise UpstreamFailure(f"cannot reach {host}: {error.strerror or error}") from None
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return opened

        connection = type("Connection", (pool.ConnectionCls,), {"_new_conn": new_socket})
        return type("Pool", (pool,), {"ConnectionCls": connection})


def _chunks(response: urllib3.BaseHTTPResponse, decodes: bool) -> Iterator[bytes]:
    try:
        while chunk := response.read1(CHUNK_BYTES, decode_content=decodes):
            yield chunk
    except _FAILURES as error:
        raise UpstreamFailure(_reason(error)) from None
    response.release_conn()


def _reason(error: Exception) -> str:
    text = root_cause(error)
    if "IncompleteRead" in repr(error) or "invalid literal" in text:
        return "its body was cut short"
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return "tfci does not trust its certificate; name its authority in SSL_CERT_FILE"
    return "it timed out" if "timed out" in text else text


def _may_expire(url: str, target: str) -> bool:
    then, now = urlsplit(url), urlsplit(target)
    is_elsewhere = now.netloc != then.netloc and now.query not in ("", then.query)
    return now.scheme in ("http", "https") and target != url and (is_elsewhere or is_signed(target))


def _proxy_for(scheme: str, variables: Mapping[str, str]) -> str | None:
    names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", *OTHER_PROXIES)
    if not (name := next(filter(variables.get, names), None)):
        return None
    proxy = variables[name] if "://" in variables[name] else f"http://{variables[name]}"
    if not proxy.startswith(("http://", "https://")):
        raise UsageError(
            f"{name} is not an HTTP proxy, and tfci cannot record downloads through any other "
            "kind of proxy",
            "set it to an http:// or https:// URL, or unset it.",
        )
    return proxy


def _login_for(proxy: str) -> dict[str, str]:
    at = urlsplit(proxy)
    login = f"{unquote(at.username)}:{unquote(at.password or '')}" if at.username else None
    return urllib3.make_headers(proxy_basic_auth=login)
