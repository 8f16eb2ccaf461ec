"""Making and starting a slot's container."""

import os
import time
from pathlib import Path
from typing import Any

from tfci.sandbox import base
from tfci.sandbox.docker import podman
from tfci.sandbox.docker.container import mount_targets, shape_of
from tfci.sandbox.docker.devices import cdi_names
from tfci.sandbox.docker.engine import SHAPE_LABEL, SLOT_LABEL, Engine, NotFound, attempting
from tfci.sandbox.docker.rootless import for_a_rootless_engine
from tfci.sandbox.docker.tar import archive, only_file
from tfci.sandbox.home_links import below_roots_home
from tfci.sandbox.slots import Slot
from tfci.util.errors import UsageError


def start_container(
    engine: Engine, config: dict[str, Any], slot: Slot, platform: str | None, *, as_root: bool
) -> str:
    labels = {SLOT_LABEL: str(slot.folder), SHAPE_LABEL: shape_of(config)}
    with attempting("start the container", _hint(config["HostConfig"])):
        if is_rootless := engine.is_rootless():
            config = for_a_rootless_engine(engine, config, as_root=as_root)
        name = f"tfci-{slot.folder.name}-{os.urandom(3).hex()}"
        config = config | {"Labels": labels}
        host = config["HostConfig"]
        if engine.is_podman and podman.needs_its_own_api(engine, host, is_rootless=is_rootless):
            container = podman.create_container(engine, config, name)
        else:
            container = engine.create_container(config, name=name, platform=platform)
        targets = mount_targets(host)
        lists = _user_lists(engine, container, config["User"], slot.home, targets)
        folders = {"root": 0o755} if any(map(below_roots_home, targets)) else {}
        engine.raw("PUT", f"/containers/{container}/archive", archive(lists, folders), path="/")
        engine.raw("POST", f"/containers/{container}/start")
        _await_the_keeper(engine, container, slot)
    return container


def _hint(host: dict[str, Any]) -> str:
    hint = "check TFCI_DOCKER_ARGS, and that the engine shares this machine's files."
    if not host.get("DeviceRequests"):
        return hint
    needs = "a GPU needs NVIDIA's Container Toolkit"
    if cdi_names(host):
        needs = (
            "a CDI device needs its specification in /etc/cdi, and Podman or Docker 28.2 or later. "
            "For a GPU, `nvidia-ctk cdi generate` of NVIDIA's Container Toolkit writes one"
        )
    return (
        f"{needs}. To do without, set TFCI_GPU_ENABLE=0 and a TFCI_DOCKER_ARGS that asks for no "
        f"device. Also {hint}"
    )


def _user_lists(
    engine: Engine, container: str, user: str, home: Path, mounted: list[str]
) -> dict[str, bytes]:
    """The image's, with the caller in them: git, Java and whoami all ask."""
    uid, gid = user.split(":")
    name = "root" if uid == "0" and os.getuid() else base.user_name()
    entries = {
        "etc/passwd": f"{name}:x:{uid}:{gid}::{home}:/bin/sh\n",
        "etc/group": f"{name}:x:{gid}:\n",
    }
    return {
        file: os.fsencode(entry) + _read_file(engine, container, f"/{file}")
        for file, entry in entries.items()
        # The engine would write through a mount, into a file of this machine.
        if not any(Path("/", file).is_relative_to(os.path.normpath(each)) for each in mounted)
    }


def _read_file(engine: Engine, container: str, path: str) -> bytes:
    try:
        return only_file(engine.raw("GET", f"/containers/{container}/archive", path=path))
    except NotFound:
        return b""


def _await_the_keeper(engine: Engine, container: str, slot: Slot) -> None:
    while slot.pid_file.read_bytes() != b"up\n":
        if not engine.state_of(container).get("Running"):
            architecture = engine.architecture()
            unlike = f", on this engine for {architecture}"
            raise UsageError(
                "bash or sleep does not run in the image"
                + (unlike if architecture != "amd64" else ""),
                "use an image for this machine that has both. TFCI_TOOLS brings them to any x86-64 "
                "image with glibc 2.28 or later. `tfci doctor` checks the engine.",
            )
        time.sleep(0.005)
