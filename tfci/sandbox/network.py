"""The network as a sandbox's steps see it, for a server that tfci runs for them."""

import ipaddress
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct

from tfci.sandbox import dialer

Connect = Callable[[str, int, float | None], socket.socket]  # takes a host, a port and a timeout

_BACKLOG = 1024
# This machine, the networks around it, and a cloud's metadata service.
_INSIDE = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "168.63.129.16/32"),
    *("169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/3"),
)


class Network(Struct, frozen=True):
    listener: socket.socket  # on the steps' 127.0.0.1
    connect: Connect


def is_outside(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    return not any(parsed in ipaddress.ip_network(each) for each in _INSIDE)


def connect_outside(host: str, port: int, timeout: float | None) -> socket.socket:
    """To a web server on the internet, and to nothing near this machine."""
    address = socket.gethostbyname(host) if port in (80, 443) else None
    if address is None or not is_outside(address):
        raise ConnectionError("the container has no network, and that is not on the public web")
    return socket.create_connection((address, port), timeout)


@contextmanager
def own_network() -> Iterator[Network]:
    with socket.create_server(("127.0.0.1", 0), backlog=_BACKLOG) as listener:
        yield Network(listener, dialer.connect)
