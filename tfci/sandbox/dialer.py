"""Opens connections. As a script in a container's network, it hands them to tfci.

There it has nothing but the standard library.
"""

import functools
import json
import socket
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress

MESSAGE_BYTES = 4096
_LOOKUP_LASTS_SECONDS = 30
_lookups: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def connect(host: str, port: int, timeout: float | None) -> socket.socket:
    # uv opens 50 connections at once, and name servers drop such a burst of questions.
    with _lookups[host]:
        *others, last = _addresses(host, int(time.monotonic() // _LOOKUP_LASTS_SECONDS))
    for address in others:
        with suppress(OSError):
            return socket.create_connection((address, port), timeout)
    return socket.create_connection((last, port), timeout)


@functools.lru_cache(maxsize=256)
def _addresses(host: str, _period: int) -> list[str]:
    return [str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def _dial(target: bytes, reply_to: int) -> None:
    host, port, timeout = json.loads(target)
    with socket.socket(fileno=reply_to) as reply:
        try:
            with connect(host, port, timeout) as opened:
                socket.send_fds(reply, [b"open"], [opened.fileno()])
        except (OSError, ValueError) as error:
            reply.send(str(error).encode())


def _serve(path: str) -> None:
    """Until tfci hangs up, as it also does when it is killed."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as control:
        control.connect(path)
        with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
            socket.send_fds(control, [b"listener"], [listener.fileno()])
        while (message := socket.recv_fds(control, MESSAGE_BYTES, 1))[1]:
            threading.Thread(target=_dial, args=[message[0], *message[1]], daemon=True).start()


if __name__ == "__main__":
    _serve(sys.argv[1])
