"""A stand-in for Docker 29's containerd store, in front of a real engine with the classic one.

It calls an image by the digest of an index, finds it by no other id, and lists that digest for
each of its names. All else goes through unchanged.
"""

import hashlib
import json
import re
import select
import socket
import socketserver
import tempfile
from contextlib import contextmanager, suppress
from urllib.parse import unquote

import docker.errors

from support.servers import serving


class ContainerdStore(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path, engine, has_origins):
        super().__init__(path, _Handler)
        self.address, self.engine, self.has_origins = f"unix://{path}", engine, has_origins
        self.attestation = "first"  # each build makes another
        self.exports = 0
        self.real_ids = {}

    def inspect(self, name):
        """None if there is no such image."""
        is_an_id = name.startswith("sha256:")
        with suppress(docker.errors.NotFound, docker.errors.NullResource):
            real = self.engine.api.inspect_image(self.real_ids.get(name) if is_an_id else name)
            served = real["RepoDigests"]
            own = hashlib.sha256(f"{real['Id']}{self.attestation}".encode()).hexdigest()
            index = served[0].partition("@")[2] if served else f"sha256:{own}"
            self.real_ids[index] = real["Id"]
            digests = [f"{tag.rpartition(':')[0]}@{index}" for tag in real["RepoTags"]]
            real |= {"Id": index, "Descriptor": {"digest": index}, "RepoDigests": digests or served}
            if served and self.has_origins:
                origin = re.sub(r":\d+|@.*", "", served[0])  # without the port
                real["Identity"] = {"Pull": [{"Repository": origin}]}
            return real
        return None


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.socket(socket.AF_UNIX) as engine, suppress(ConnectionError):
            engine.connect(self.server.engine.address.removeprefix("unix://"))
            while True:
                for side in select.select([self.request, engine], [], [])[0]:
                    if not (data := side.recv(1 << 16)):
                        return
                    if side is engine:
                        self.request.sendall(self._answer(data))
                    elif name := re.match(rb"GET \S*/images/(\S+)/json ", data):
                        self._inspect(unquote(name[1]))
                    else:
                        engine.sendall(self._question(data))

    def _inspect(self, name):
        found = self.server.inspect(name)
        body = json.dumps(found or {"message": "No such image"}).encode()
        head = b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n" % (200 if found else 404, len(body))
        self.request.sendall(head + body)

    def _question(self, data):
        self.server.exports += bool(re.match(rb"GET \S*/images/\S+/get ", data))
        for index, real in list(self.server.real_ids.items()):
            # The real store would not find an image by its configuration's hash.
            data = data.replace(real.encode(), b"sha256:" + b"0" * 64)
            data = re.sub(f"(?<!@)(?<!%40){index}".encode(), real.encode(), data)
        return re.sub(rb"^([A-Z]+) /v1\.5[23]/", rb"\1 /", data)

    def _answer(self, data):
        version = b"1.53" if self.server.has_origins else b"1.52"
        return re.sub(rb"(?<=\r\nApi-Version: )[\d.]+", version, data, count=1)


@contextmanager
def containerd_store(engine, *, has_origins):
    """From 29.2 on, the engine says which registries it has pulled an image from."""
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,  # a socket's path must be short
        serving(ContainerdStore(f"{folder}/docker.sock", engine, has_origins)) as store,
    ):
        yield store
