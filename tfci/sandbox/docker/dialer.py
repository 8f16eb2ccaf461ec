"""Runs in a container's network, and hands sockets of that network to tfci.

It is started as a script, with nothing but the standard library.
"""

import json
import socket
import sys
import threading

MESSAGE_BYTES = 4096


def _dial(target: bytes, reply_to: int) -> None:
    host, port, timeout = json.loads(target)
    with socket.socket(fileno=reply_to) as reply:
        try:
            with socket.create_connection((host, port), timeout) as opened:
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
