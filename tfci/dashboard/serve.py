"""A site's files over HTTP, for this machine alone."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import BinaryIO

from tfci.util.errors import UsageError

# A page of another site could reach loopback under a name of its own.
_OWN_HOST = re.compile(r"(?i)(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")


class _Handler(SimpleHTTPRequestHandler):
    _version = ""

    def send_head(self) -> BinaryIO | None:
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "Use the address that tfci printed")
            return None
        top, path = Path(self.directory), Path(self.translate_path(self.path))
        with suppress(OSError, ValueError):
            path = (path / "index.html" if path == top else path).resolve()
            if path.is_file() and not any(p.startswith(".") for p in path.relative_to(top).parts):
                self._version = str(path.stat().st_mtime_ns)
                del self.headers["If-Modified-Since"]  # it counts whole seconds
                return super().send_head()
        self.send_error(HTTPStatus.NOT_FOUND)
        return None

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")
        self.send_header("X-Content-Type-Options", "nosniff")
        # The one header of its own response that a page can read. live.js watches it.
        self.send_header("Server-Timing", f"tfci;desc={self._version}")
        super().end_headers()

    def handle(self) -> None:
        with suppress(ConnectionError):  # the browser went on to another page
            super().handle()

    def log_message(self, *_: object, **__: object) -> None:
        pass


@contextmanager
def serving(folder: Path, port: int) -> Iterator[str]:
    """Yields the site's address."""
    try:
        server = ThreadingHTTPServer(
            ("127.0.0.1", port), partial(_Handler, directory=os.fspath(folder))
        )
    except OSError as error:
        raise UsageError(
            f"cannot serve on port {port}: {error.strerror}", "leave out --port to get a free one."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
