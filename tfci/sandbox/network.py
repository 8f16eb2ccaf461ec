"""The network as a sandbox's steps see it, for a server that tfci runs for them."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct

from tfci.sandbox import dialer

_BACKLOG = 1024


class Network(Struct, frozen=True):
    listener: socket.socket  # on the steps' 127.0.0.1
    connect: Callable[[str, int, float | None], socket.socket]  # takes a host, a port and a timeout


@contextmanager
def own_network() -> Iterator[Network]:
    with socket.create_server(("127.0.0.1", 0), backlog=_BACKLOG) as listener:
        yield Network(listener, dialer.connect)
