"""A real conda channel of tiny packages, served on loopback."""

import functools
import hashlib
import http.server
import io
import json
import tarfile
import threading

_PLACEHOLDER = "/opt/placeholder"


class Channel:
    def __init__(self, folder):
        self.folder = folder
        self.downloads = []
        self.outage = None  # an HTTP status
        self.open_for_downloads = threading.Event()
        self.open_for_downloads.set()
        self._index = {}
        for subdir in ("linux-64", "noarch"):
            (folder / subdir).mkdir(parents=True)
        (folder / "noarch/repodata.json").write_text('{"packages": {}}')
        for name, version in (("bash", "5"), ("coreutils", "9"), ("sysroot_linux-64", "2.28")):
            self.add(name, version)

        channel = self

        class Handler(http.server.SimpleHTTPRequestHandler):
            def do_GET(self):
                del self.headers["If-Modified-Since"]  # too coarse for changes within a second
                if self.path.endswith(".tar.bz2"):
                    channel.downloads.append(self.path)
                    channel.open_for_downloads.wait()
                    if channel.outage:
                        return self.send_error(channel.outage)
                return super().do_GET()

            def end_headers(self):
                self.send_header("Cache-Control", "no-store")
                super().end_headers()

            def log_message(self, *_):
                pass

        handler = functools.partial(Handler, directory=folder)
        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def add(self, name, version, depends=()):
        """A package whose program, NAME-tool, prints its version and where it was installed."""
        index = {"name": name, "version": version, "build": "0", "build_number": 0}
        index |= {"subdir": "linux-64", "depends": list(depends)}
        program = f"bin/{name}-tool"
        contents = {
            "info/index.json": json.dumps(index),
            "info/files": f"{program}\n",
            "info/has_prefix": f"{_PLACEHOLDER} text {program}\n",
            program: f"#!/bin/sh\necho {name} {version} in {_PLACEHOLDER}\n",
        }
        file = self.folder / f"linux-64/{name}-{version}-0.tar.bz2"
        with tarfile.open(file, "w:bz2") as tar:
            for path, text in contents.items():
                member = tarfile.TarInfo(path)
                member.size, member.mode = len(text), 0o755
                tar.addfile(member, io.BytesIO(text.encode()))
        data = file.read_bytes()
        self._index[file.name] = index | {
            "sha256": hashlib.sha256(data).hexdigest(),
            "size": len(data),
        }
        (self.folder / "linux-64/repodata.json").write_text(json.dumps({"packages": self._index}))

    def stop(self):
        self.open_for_downloads.set()
        self._server.shutdown()
        self._server.server_close()
