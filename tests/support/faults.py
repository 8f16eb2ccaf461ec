"""Real faults on demand: a full disk, a connection that breaks, and a kill at a chosen moment."""

import os
import select
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest

from support.servers import serving

# Counts what tfci does to files, processes and sockets, and kills it a little after the chosen act.
_KILLER = """
import os, signal, sys, threading
from tfci.cli.main import main
counter, moment, delay, since = sys.argv[1], int(sys.argv[2]), float(sys.argv[3]), sys.argv[4]
del sys.argv[1:5]
def count(event, arguments):
    global since
    is_write = event == "open" and arguments[0] != counter and arguments[2] & os.O_ACCMODE
    if is_write or event in ("os.mkdir", "os.rename", "os.link", "os.remove", "subprocess.Popen",
                             "socket.connect", "fcntl.flock"):
        if since not in str(arguments[0]):
            return
        since = ""
        file = os.open(counter, os.O_WRONLY | os.O_APPEND)  # so threads and forks count as one
        os.write(file, b".")
        acts = os.lseek(file, 0, os.SEEK_CUR)
        os.close(file)
        if acts == moment:
            kill = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL))
            kill.start() if delay else kill.function(*kill.args)
sys.addaudithook(count)
main()
"""


def killed_at(counter, moment, delay=0, since="", python=sys.executable):
    """A program in tfci's place. It adds a byte to `counter` for each of its acts.

    They count from the first one on a path that has `since` in it.
    """
    counter.write_text("")
    return [python, "-I", "-c", _KILLER, str(counter), str(moment), str(delay), since]


def statuses(project):
    listed = project.tfci("runs", "--json")
    assert (listed.code, "skipped" in listed.err) == (0, False), listed.err
    return [run["status"] for run in listed.json]


class SmallDisk:
    def __init__(self, folder):
        self.folder = folder

    def fill(self, but=0):
        room = os.statvfs(self.folder)
        with (self.folder / "ballast").open("ab", buffering=0) as ballast:
            ballast.write(bytes(max(room.f_bavail * room.f_frsize - but, 0)))

    def free(self):
        (self.folder / "ballast").unlink()


@contextmanager
def small_disk(folder):
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tfci-test", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("only root can mount a small disk")
    try:
        yield SmallDisk(folder)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def relay(server_class, address, family, target, passes=lambda: True):
    """Hands each connection on while `passes`, and else drops it.

    Yields its own address, and a function that cuts the connections that are open.
    """
    connections = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            if not passes():
                return
            connections.append(self.request)
            with socket.socket(family) as other, suppress(OSError):
                other.connect(target)
                ends = {self.request: other, other: self.request}
                while data := (end := select.select([*ends], [], [])[0][0]).recv(1 << 16):
                    ends[end].sendall(data)

    def cut():
        for each in connections:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    with serving(server_class(address, Handler)) as server:
        try:
            yield server.server_address, cut
        finally:
            cut()


@contextmanager
def silent_port():
    """One that takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


@contextmanager
def after(seconds, action):
    """It acts at the block's end if that comes first."""
    timer = threading.Timer(seconds, action)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        action()
