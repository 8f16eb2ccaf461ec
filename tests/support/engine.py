"""A real Docker engine, a real registry, and a small image that needs neither network nor pull."""

import io
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import docker
import pytest

from support.programs import need_program
from support.project import wait_until
from support.servers import free_port, running
from tfci.sandbox.docker.engine import NoEngine, connect


@dataclass(frozen=True)
class RealEngine:
    address: str
    api: docker.APIClient


def _answering(address=None):
    try:
        address = connect(address).address
        return RealEngine(address, docker.APIClient(address, version="auto", timeout=120))
    except NoEngine:
        return None


@contextmanager
def any_engine():
    """The one that answers here, or else a private one."""
    # Parallel workers would remove each other's images.
    is_parallel = "PYTEST_XDIST_WORKER" in os.environ
    if not is_parallel and (engine := _answering()):
        yield engine
        return
    with private_engine() as private:
        yield _answering(private.address)


class PrivateEngine:
    def __init__(self, folder):
        self.folder = folder
        self.address = f"unix://{folder}/docker.sock"
        (folder / "daemon.json").write_text("{}")

    def start(self):
        folder = self.folder
        # After a kill, it would take a containerd that nobody has reaped for a live one.
        (folder / "x/containerd/containerd.pid").unlink(missing_ok=True)
        options = [
            f"--data-root={folder}/data",
            f"--exec-root={folder}/x",
            f"--pidfile={folder}/pid",
        ]
        options += [
            f"--config-file={folder}/daemon.json",
            f"--host={self.address}",
            "--bridge=none",
        ]
        options += ["--iptables=false", "--ip-forward=false", "--ip-masq=false"]
        with (folder / "log").open("wb") as log:
            self.daemon = subprocess.Popen(
                [need_program("dockerd"), *options], stdout=log, stderr=log
            )
        wait_until(lambda: self.daemon.poll() is not None or _answering(self.address))
        if self.daemon.poll() is not None:
            pytest.skip(f"dockerd did not start:\n{(folder / 'log').read_text()[-2000:]}")
        self.api = _answering(self.address).api


@contextmanager
def private_engine():
    need_program("dockerd")
    if os.geteuid() != 0:
        pytest.skip("this needs a private Docker engine, which only root can start")
    # Socket paths must be short.
    engine = PrivateEngine(Path(tempfile.mkdtemp(prefix="engine", dir="/tmp")))
    try:
        engine.start()
        yield engine
    finally:
        engine.daemon.terminate()
        engine.daemon.wait()
        subprocess.run(["umount", engine.folder / "x/netns/default"], capture_output=True)
        shutil.rmtree(engine.folder, ignore_errors=True)


@contextmanager
def podman_service():
    """A private one, with its Docker-compatible socket. Yields its address."""
    podman = need_program("podman")
    if os.geteuid() != 0:
        pytest.skip("only root can start this Podman service")
    folder = Path(tempfile.mkdtemp(prefix="podman", dir="/tmp"))
    limits = '["nofile=4096:4096", "nproc=4096:4096"]'
    (folder / "conf").write_text(f"[containers]\ndefault_ulimits = {limits}\n")
    address, env = (
        f"unix://{folder}/podman.sock",
        os.environ | {"CONTAINERS_CONF": f"{folder}/conf"},
    )
    command = [podman, f"--root={folder}/data", f"--runroot={folder}/run", "--runtime=runc"]
    command += [f"--tmpdir={folder}/tmp", "--cgroup-manager=cgroupfs", "--events-backend=file"]
    service = subprocess.Popen([*command, "system", "service", "--time=0", address], env=env)
    try:
        wait_until(lambda: service.poll() is not None or _answering(address))
        assert service.poll() is None, "Podman did not start"
        yield address
    finally:
        # Its containers would outlive it.
        subprocess.run(
            [*command, "rm", "--all", "--force", "--time=0"], env=env, capture_output=True
        )
        service.terminate()
        service.wait()
        subprocess.run(["umount", folder / "data/overlay"], capture_output=True)
        shutil.rmtree(folder, ignore_errors=True)


def import_image(engine, name, programs, note="", scripts=None):
    """An image of some of this machine's programs, with the libraries that they load."""
    paths = {f"bin/{program}": need_program(program) for program in programs}
    report = subprocess.run(["ldd", *paths.values()], capture_output=True, text=True).stdout
    paths |= {library[1:]: library for library in re.findall(r"(/\S+) \(0x", report)}
    libc = next(Path(path) for path in paths.values() if path.endswith("/libc.so.6"))
    for rest_of_glibc in (
        "libdl.so.2",
        "libm.so.6",
        "libpthread.so.0",
        "librt.so.1",
        "libutil.so.1",
    ):
        paths[str(libc.with_name(rest_of_glibc))[1:]] = libc.with_name(rest_of_glibc)
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", dereference=True) as tar:
        for inside, outside in paths.items():
            tar.add(outside, inside)
        for script, text in (scripts or {}).items():
            member = tarfile.TarInfo(f"bin/{script}")
            member.size, member.mode = len(text), 0o755
            tar.addfile(member, io.BytesIO(text.encode()))
        tmp = tarfile.TarInfo("tmp")
        tmp.type, tmp.mode = tarfile.DIRTYPE, 0o1777
        tar.addfile(tmp)
    repository, _, tag = name.rpartition(":")
    changes = [f"ENV IMAGE_NOTE={note}"] if note else None
    engine.api.import_image_from_data(buffer.getvalue(), repository, tag, changes=changes)
    return name


@contextmanager
def running_registry(folder):
    program, port = need_program("docker-registry"), free_port()
    config = folder / "registry.yaml"
    config.write_text(
        f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: '{folder}/images'}}}}\n"
        f"http: {{addr: '127.0.0.1:{port}'}}\n"
    )
    with running([program, "serve", config], port) as address:
        yield address


def push_image(engine, name, note):
    """Pushes a small image that the engine then forgets, and returns its digest."""
    import_image(engine, name, ["bash", "sleep"], note)
    events = list(engine.api.push(name, stream=True, decode=True))
    engine.api.remove_image(name)
    return f"{name.rpartition(':')[0]}@{events[-1]['aux']['Digest']}"
