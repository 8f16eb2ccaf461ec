"""An ordinary user with a rootless Podman. Both exist only in a private mount namespace."""

import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support.programs import need_program
from support.project import REPOSITORY, Project, base_environment, wait_until

_CONTAINERS_CONF = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
"""
_REGISTRIES_CONF = '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n'


class RootlessUser:
    def __init__(self, folder, holder):
        self.folder = folder
        self.uid = next(
            n for n in range(4242, 60000) if n not in {u.pw_uid for u in pwd.getpwall()}
        )
        self.home, self.cache = folder / "home", folder / "home/.cache"
        self.address = f"unix://{folder}/run/podman.sock"
        self.cdi_folder = folder / "etc/cdi"
        self._enter = (need_program("nsenter"), f"--target={holder.pid}", "--mount")
        self.env = base_environment(self.home, self.cache) | {
            "PATH": "/usr/bin:/usr/sbin:/bin",
            "DOCKER_HOST": self.address,
            "XDG_RUNTIME_DIR": str(folder / "run"),
            "CONTAINERS_REGISTRIES_CONF": str(folder / "registries.conf"),
            "CONTAINERS_CONF": str(folder / "containers.conf"),
        }

    def launcher(self, folder):
        ids = (f"--reuid={self.uid}", f"--regid={self.uid}", "--clear-groups")
        return (
            *self._enter,
            need_program("setpriv"),
            *ids,
            need_program("env"),
            f"--chdir={folder}",
        )

    def run(self, *command, **options):
        words = [*self.launcher(self.home), *command]
        done = subprocess.run(words, env=self.env, capture_output=True, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def mount(self, *arguments):
        subprocess.run([*self._enter, "mount", "--no-mtab", *arguments], check=True)

    def project(self, name):
        """Call `own` once its files are written."""
        return Project(self.home / name, dict(self.env), self.launcher(self.home / name))

    def own(self, path):
        subprocess.run(["chown", "-hR", f"{self.uid}:{self.uid}", path], check=True)

    def set_up(self):
        folder = self.folder
        folder.chmod(0o755)
        for each in (self.cache, folder / "run", self.cdi_folder, folder / "etc-work"):
            each.mkdir(parents=True)
        for each in (self.home, folder / "run"):
            self.own(each)
        (folder / "containers.conf").write_text(_CONTAINERS_CONF)
        for name, line in {
            "passwd": f"someone:x:{self.uid}:{self.uid}::{self.home}:/bin/sh",
            "group": f"someone:x:{self.uid}:",
        }.items():
            (folder / "etc" / name).write_text(f"{Path('/etc', name).read_text()}{line}\n")
        (folder / "registries.conf").write_text(_REGISTRIES_CONF)
        for name in ("subuid", "subgid"):
            (folder / "etc" / name).write_text("someone:700000:65536\n")
        layers = f"lowerdir=/etc,upperdir={folder}/etc,workdir={folder}/etc-work"
        self.mount("--types=overlay", f"--options={layers}", "overlay", "/etc")
        self.mount("--bind", self.cdi_folder, "/etc/cdi")  # so that tests can change it
        self._show_python()
        self.mount("--make-rshared", "/")

    def _show_python(self):
        """tfci and its Python may be below root's home, so that folder gives way to a new one."""
        closed = set()
        for path in sorted({Path(p).resolve() for p in (sys.base_prefix, sys.prefix, REPOSITORY)}):
            shut = [each for each in path.parents if not each.stat().st_mode & stat.S_IXOTH]
            if shut:
                closed.add(shut[-1])
                self.mount("--bind", "--read-only", "--mkdir", path, f"{self.folder}/shown{path}")
        for each in closed:
            self.mount("--rbind", f"{self.folder}/shown{each}", each)


@contextmanager
def rootless_user():
    for program in ("podman", "newuidmap", "slirp4netns", "fuse-overlayfs"):
        need_program(program)
    if os.geteuid() != 0:
        pytest.skip("only root can make up another user")
    folder = Path(tempfile.mkdtemp(prefix="rootless", dir="/tmp"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    try:
        with subprocess.Popen(["unshare", "--mount", "sh", "-c", "echo; cat"], **pipes) as holder:
            assert holder.stdout.readline(), "there is no private mount namespace"
            user = RootlessUser(folder, holder)
            user.set_up()
            with _service_of(user):
                yield user
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _service_of(user):
    user.run("podman", "unshare", "true")  # now the service stays the process that is started
    command = [*user.launcher(user.home), "podman", "system", "service", "--time=0", user.address]
    service = subprocess.Popen(command, env=user.env)
    try:
        wait_until(lambda: service.poll() is not None or (user.folder / "run/podman.sock").exists())
        assert service.poll() is None, "Podman did not start"
        yield
    finally:
        with suppress(AssertionError):
            user.run("podman", "rm", "--all", "--force", "--time=0")
        service.terminate()
        service.wait()
        # It keeps the user namespace alive.
        os.kill(int((user.folder / "run/libpod/tmp/pause.pid").read_text()), signal.SIGKILL)
        _end_monitors(user.folder)


def _end_monitors(folder):
    """Each exec's conmon would stay for five minutes, and then make the folder again."""
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            words = path.read_bytes()
            if words.partition(b"\0")[0].endswith(b"/conmon") and bytes(folder) + b"/" in words:
                os.kill(int(path.parent.name), signal.SIGKILL)
