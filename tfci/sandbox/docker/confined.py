"""Evaluating untrusted env files in a container.

Which image a run wants is known only afterwards, so this one borrows the host's programs.
It has no network, and sees nothing else of the machine but the checkout, read-only.
"""

import os
import platform
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from tfci.config import bash
from tfci.config.project import SHIPPED_ENVS
from tfci.sandbox.base import SYSTEM_PATH
from tfci.sandbox.docker.container import bind
from tfci.sandbox.docker.engine import (
    CONFINED_LABEL,
    NoEngine,
    attempting,
    connect,
    remove_container,
)
from tfci.sandbox.docker.images import empty_image
from tfci.util.errors import UsageError
from tfci.util.folders import Cache

_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_MEMORY_BYTES = 1 << 30
_MOST_PROCESSES = 256
# If tfci is killed, this still ends the container.
_EXTRA_SECONDS = 5
_START = 'unset HOSTNAME; exec timeout -s KILL "$@" 9>/tfci/trace >/tfci/output 2>&1'


def host_programs() -> list[Path]:
    """What a container with no programs of its own has to mount."""
    return [*map(Path, filter(os.path.exists, _PROGRAMS))]


class ConfinedBash(Struct, frozen=True):
    checkout: Path
    cache: Cache

    def evaluate(
        self, env_files: Sequence[Path], root: Path, environment: Mapping[str, str], timeout: int
    ) -> bash.Evaluation:
        if platform.system() != "Linux" or not shutil.which("bash", path=SYSTEM_PATH):
            raise UsageError(
                "the env files of a run from elsewhere are evaluated in Docker, which works only "
                "on Linux with a system bash",
                "use the run's bundle, or add --allow host if you trust the commit.",
            )
        try:
            engine = connect()
        except NoEngine as absent:
            raise UsageError(
                "the env files of a run from elsewhere are evaluated in Docker, but "
                f"{absent.message}",
                "start Docker, or add --allow host if you trust the commit.",
            ) from None
        # Single files, which the container cannot swap for links.
        with (
            tempfile.NamedTemporaryFile(dir=self.cache.folder) as trace,
            tempfile.NamedTemporaryFile(dir=self.cache.folder) as output,
            attempting("evaluate the env files"),
        ):
            tracer = ["bash", "--norc", str(bash.TRACER), "9", "/tmp", *map(str, env_files)]
            variables = {n: v for n, v in environment.items() if n not in bash.BASH_OWN}
            config = {
                "Image": empty_image(engine, self.cache).id,
                "Entrypoint": ["bash", "-c", _START, "tfci", str(timeout + _EXTRA_SECONDS)],
                "Cmd": tracer,
                "Env": [f"{n}={v}" for n, v in variables.items()],
                "User": engine.caller(),
                "WorkingDir": str(root),
                "Labels": {CONFINED_LABEL: str(self.cache.folder)},
                "HostConfig": self._host_config(Path(trace.name), Path(output.name)),
            }
            container = engine.create_container(config)

            def exit_code() -> int | None:
                state = engine.call("GET", f"/containers/{container}/json")["State"]
                return None if state["Running"] else int(state["ExitCode"])

            try:
                engine.raw("POST", f"/containers/{container}/start")
                return bash.follow(exit_code, timeout, trace, output)
            finally:
                remove_container(engine, container)

    def _host_config(self, trace: Path, output: Path) -> dict[str, Any]:
        seen = [*host_programs(), self.checkout, bash.TRACER.parent, SHIPPED_ENVS]
        return {
            "NetworkMode": "none",
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "Memory": _MEMORY_BYTES,
            "PidsLimit": _MOST_PROCESSES,
            "Mounts": [
                *(bind(path, path, True) for path in seen),
                bind(trace, Path("/tfci/trace"), False),
                bind(output, Path("/tfci/output"), False),
            ],
        }
