"""Checks of the Docker engine."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tfci.doctor.diagnosis import Diagnosis, lack
from tfci.model.plan import SandboxKind
from tfci.sandbox.docker.container import bind
from tfci.sandbox.docker.engine import Engine, NoEngine, attempting, connect, remove_container
from tfci.sandbox.docker.images import empty_image
from tfci.sandbox.docker.transport import Refusal
from tfci.sandbox.kinds import is_isolated, uses_image
from tfci.util.errors import TfciError
from tfci.util.folders import Cache


def check_engine(cache: Cache, kind: SandboxKind) -> Iterator[Diagnosis]:
    try:
        engine = connect()
        with attempting("describe itself"):
            name = engine.product + (" (rootless)" if engine.is_rootless() else "")
        sees_files, architecture = _sees_files(engine, cache), engine.architecture()
    except TfciError as error:
        hint = error.hint
        if "Permission denied" in error.message:
            hint = "add yourself to the group that owns the socket, and log in again."
        is_needed = is_isolated(kind) or (uses_image(kind) and not isinstance(error, NoEngine))
        yield lack("engine", error.message, hint, is_needed=is_needed)
        return
    message = f"{name} {engine.version} at {engine.address}"
    if not sees_files:
        hint = "use an engine on this machine, or share that folder and the checkout with its VM."
        message += f" does not see {cache.folder}"
        yield lack("engine", message, hint, is_needed=uses_image(kind))
    elif architecture != "amd64":
        hint = "turn on its emulation of x86-64, or set TFCI_TOOLS= and name an image with tools."
        message += f" is for {architecture}, and toolchains are for x86-64"
        yield Diagnosis("engine", "warning", message, hint)
    else:
        yield Diagnosis("engine", "ok", message)
    if shutil.which("docker") is None:
        users = "image rebuilds" if engine.client_command() else "`tfci shell` and image rebuilds"
        message = f"not on PATH, so {users} cannot use the engine"
        yield Diagnosis("docker", "warning", message, "install Docker's command-line client.")


def _sees_files(engine: Engine, cache: Cache) -> bool:
    """Asks for a file through the mount of a container that never starts."""
    with (
        cache.use(),
        tempfile.TemporaryDirectory(dir=cache.folder) as folder,
        attempting("make a container"),
    ):
        Path(folder, "probe").touch()
        host = {"Mounts": [bind(Path(folder), Path("/mnt"), True)], "NetworkMode": "none"}
        config = {"Image": empty_image(engine, cache).id, "Cmd": ["none"], "HostConfig": host}
        container = None
        try:
            container = engine.create_container(config)
            return bool(engine.raw("GET", f"/containers/{container}/archive", path="/mnt/probe"))
        except Refusal as error:
            if container or folder in str(error):
                return False
            raise
        finally:
            if container:
                remove_container(engine, container)
