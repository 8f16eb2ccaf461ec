"""What jobs download from: indexes, a git server and files, over TLS on 127.0.0.2."""

import base64
import hashlib
import http.server
import io
import json
import os
import shutil
import ssl
import subprocess
import sys
import tarfile
import threading
import zipfile
from contextlib import ExitStack, suppress
from datetime import datetime, timezone
from pathlib import Path
from urllib.parse import unquote, urlsplit

from support.programs import need_program
from support.project import Project, base_environment
from support.servers import serving
from tfci.config.pass_env import PROXIES

HOST = "127.0.0.2"  # steps reach 127.0.0.1 directly
NAME = "files.test"  # only `running_proxy` knows it
SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"
PYTHON = sys.executable
UV = str(Path(sys.executable).with_name("uv"))
WORKS, BREAKS = "right", "wrong"


def tar_gz(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def _certificates(folder):
    def make(name, *more):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        names = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command = [need_program("openssl"), "req", "-x509", *key, *names, *more]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    make("ca", "-addext", "keyUsage=critical,keyCertSign")
    extensions = (f"subjectAltName=IP:{HOST},DNS:{HOST},DNS:{NAME}", "basicConstraints=CA:FALSE")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key"]
    make("server", *signed, *(word for each in extensions for word in ("-addext", each)))


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        pass


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, body, kind="application/octet-stream", status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content-Type": kind, "Content-Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def do_GET(self):
        internet, path = self.server.internet, unquote(urlsplit(self.path).path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        internet.requests.append((self.command, self.path))
        wanted = internet.login and f"Basic {base64.b64encode(internet.login.encode()).decode()}"
        if wanted and self.headers["Authorization"] != wanted:
            self.answer(b"", status=401, WWW_Authenticate='Basic realm="test"')
        elif route := internet.routes.get(path):
            route(self)
        elif path.startswith("/git/"):
            self._git(internet.folder, path)
        elif (file := internet.files / path.lstrip("/")).is_file():
            self.answer(file.read_bytes(), Cache_Control="max-age=31536000")
        else:
            self.answer(b"{}", "application/json", 404)

    do_HEAD = do_POST = do_PUT = do_GET

    def _git(self, folder, path):
        passed = ("Content-Encoding", "Git-Protocol")
        env = {f"HTTP_{n.upper().replace('-', '_')}": self.headers.get(n, "") for n in passed}
        env |= {"GIT_PROJECT_ROOT": str(folder), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path}
        env |= {"REQUEST_METHOD": self.command, "QUERY_STRING": urlsplit(self.path).query}
        env |= {"CONTENT_TYPE": self.headers.get("Content-Type", ""), "PATH": os.environ["PATH"]}
        said = subprocess.run(
            ["git", "http-backend"], env=env, input=self.body, capture_output=True
        )
        head, _, body = said.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(body, headers.get("Content-Type"), int(headers.get("Status", "200")[:3]))


class Internet:
    def __init__(self, folder):
        self.folder, self.files = folder, folder / "files"
        self.files.mkdir(parents=True)
        self.routes, self.requests, self.login = {}, [], None
        self.ended = threading.Event()
        self._wheels, self._tarballs = {}, {}
        _certificates(folder)
        self.ca = folder / "ca.pem"
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.pem", folder / "server.key")
        secure, plain = (_Server((HOST, 0), _Handler) for _ in range(2))
        secure.socket = context.wrap_socket(
            secure.socket, server_side=True, do_handshake_on_connect=False
        )
        self._servers = ExitStack()
        for each in (secure, plain):
            each.internet = self
            self._servers.enter_context(serving(each))
        self.url = f"https://{HOST}:{secure.server_port}"
        self.plain_url = f"http://{HOST}:{plain.server_port}"
        self.named_url = f"https://{NAME}:{secure.server_port}"

    def stop(self):
        self.ended.set()
        self._servers.close()

    def trusted_by(self, *projects):
        for each in projects:
            each.env = {name: value for name, value in each.env.items() if name not in PROXIES}
            each.env["SSL_CERT_FILE"] = str(self.ca)

    def put(self, path, content):
        """Returns its URL."""
        file = self.files / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return f"{self.url}/{path}"

    def remove(self, folder):
        with suppress(FileNotFoundError):
            shutil.rmtree(self.files / folder)

    def release_wheel(self, name, version, says=WORKS, needs=(), time=None):
        """It installs a file NAME.txt, which has what it `says`."""
        info, file = f"{name}-{version}.dist-info", f"{name}-{version}-py3-none-any.whl"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        metadata += "".join(f"Requires-Dist: {each}\n" for each in needs)
        wheel = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        contents = {f"{name}.txt": says, f"{info}/METADATA": metadata, f"{info}/WHEEL": wheel}
        data = zipped(contents | {f"{info}/RECORD": "".join(f"{each},,\n" for each in contents)})
        self._wheels.setdefault(name, []).append(
            {
                "filename": file,
                "url": self.put(f"wheels/{file}", data),
                "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
                "upload-time": time or _now(),
            }
        )
        self.routes[f"/simple/{name}/"] = lambda handler: self._python_page(handler, name)

    def _python_page(self, handler, name):
        files, fresh = self._wheels[name], {"Cache_Control": "max-age=600"}
        if SIMPLE_JSON in handler.headers.get("Accept", ""):
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": files}
            return handler.answer(json.dumps(page).encode(), SIMPLE_JSON, **fresh)
        links = "".join(f'<a href="{each["url"]}">{each["filename"]}</a>' for each in files)
        return handler.answer(links.encode(), "text/html", **fresh)

    def release_tarball(self, name, version, says=WORKS, time=None):
        """It installs node_modules/NAME/says.txt."""
        about = {"name": name, "version": version}
        data = tar_gz({"package/package.json": json.dumps(about), "package/says.txt": says})
        url = self.put(f"npm/{name}/-/{name.rpartition('/')[2]}-{version}.tgz", data)
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(data).digest()).decode()}"
        page = self._tarballs.setdefault(name, {"name": name, "versions": {}, "time": {}})
        page["versions"][version] = about | {"dist": {"tarball": url, "integrity": integrity}}
        page["time"][version], page["dist-tags"] = time or _now(), {"latest": version}
        self.routes[f"/npm/{name}"] = lambda handler: handler.answer(
            json.dumps(page).encode(), "application/json"
        )

    def repository(self, name):
        """Its URL, and a Project to commit in."""
        made = Project(self.folder / "git" / name, base_environment(self.folder, self.folder))
        made.write({"says.txt": WORKS}).commit("First")
        return f"{self.url}/git/{name}", made

    def pip(self, *packages):
        options = f"--quiet --disable-pip-version-check --target=$HOME/got -i {self.url}/simple"
        return f"PIP_CONFIG_FILE=/dev/null {PYTHON} -m pip install {options} {' '.join(packages)}"

    def uv(self, *packages):
        options = f"--quiet --no-config --python={PYTHON} --target=$HOME/got"
        return f"{UV} pip install {options} --index-url={self.url}/simple {' '.join(packages)}"

    def npm(self, *packages):
        options = f"--silent --no-update-notifier --prefix=$HOME/got --registry={self.url}/npm"
        options += " --fetch-retries=0"
        return f"{need_program('npm')} install {options} {' '.join(packages)}"


def _now():
    return f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}"


# The step after a download, which fails if anything that it got says so.
CHECK = f"if grep -rqx {BREAKS} $HOME/got; then echo 'error: the sum is wrong'; exit 3; fi"
