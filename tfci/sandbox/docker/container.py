"""A slot's container: what shapes it, and whether the warm one will do."""

import os
import re
import time
from pathlib import Path
from typing import Any

from tfci.sandbox import base
from tfci.sandbox.docker.args import parse_docker_args
from tfci.sandbox.docker.engine import (
    SHAPE_LABEL,
    Engine,
    attempting,
    containers_of,
    remove_container,
)
from tfci.sandbox.docker.images import TOOLS_MOUNT, Image
from tfci.sandbox.slots import Slot
from tfci.util import files
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint

# A container waits this much longer than tfci counts on it, so it never ends just as it is reused.
_IDLE_MARGIN_SECONDS = 6


def certificate_mount(variable: str) -> Path:
    return Path("/etc/tfci", variable)


def container_config(
    request: base.SandboxRequest, image: Image, tools: Path | None, search_path: str, slot: Slot
) -> dict[str, Any]:
    """The engine API's description of the container."""
    request.build_cache.mkdir(parents=True, exist_ok=True)
    mounts = [
        *(bind(path, path, False) for path in (request.checkout, slot.work, request.build_cache)),
        *(bind(path, path, True) for path in request.read_only),
        *(bind(path, certificate_mount(name), True) for name, path in request.certificates.items()),
        *([bind(tools, TOOLS_MOUNT, True)] if tools else []),
    ]
    host = parse_docker_args(request.docker_args).host_config
    idle = request.idle_seconds + _IDLE_MARGIN_SECONDS
    return {
        "Image": image.id,
        "Entrypoint": ["bash", "-c", base.script("docker/keeper.bash"), "tfci-keeper"],
        "Cmd": [str(slot.pid_file), str(idle)],
        "Env": [f"PATH={search_path}"],
        "User": "0:0" if request.as_root else f"{os.getuid()}:{os.getgid()}",
        "WorkingDir": "/",
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": host
        | {
            "Init": True,
            "AutoRemove": True,
            "Mounts": mounts + [_from_root(each, request.root) for each in host.get("Mounts", [])],
            "SecurityOpt": [
                _with_profile(each, request.root) for each in host.get("SecurityOpt", [])
            ],
            "Binds": [_prepared_volume(each, request.root) for each in host.get("Binds", [])],
            "GroupAdd": [*map(str, sorted(os.getgroups())), *host.get("GroupAdd", [])],
        },
    }


def bind(source: Path, target: Path, read_only: bool) -> dict[str, Any]:
    return {"Type": "bind", "Source": str(source), "Target": str(target), "ReadOnly": read_only}


def mount_targets(host: dict[str, Any]) -> list[str]:
    return [each["Target"] for each in host["Mounts"]] + [b.split(":")[1] for b in host["Binds"]]


def _from_root(mount: dict[str, Any], root: Path) -> dict[str, Any]:
    is_relative = mount["Type"] == "bind" and mount.get("Source", "").startswith(".")
    return mount | {"Source": str((root / mount["Source"]).resolve())} if is_relative else mount


def _with_profile(option: str, root: Path) -> str:
    """The engine takes a seccomp profile itself, and not its file's name."""
    file = re.fullmatch(r"seccomp[=:](?!(unconfined|builtin)$|\{)(.+)", option)
    if not file:
        return option
    if not (profile := files.text_if_any(root / file[2])):
        raise UsageError(f"there is no seccomp profile {file[2]}", "check TFCI_DOCKER_ARGS.")
    return f"seccomp={profile}"


def _prepared_volume(volume: str, root: Path) -> str:
    source, _, rest = volume.partition(":")
    if not source.startswith(("/", ".")):
        return volume  # a named volume
    path = (root / source).resolve()
    if not path.exists():
        path.mkdir(parents=True)  # or else the engine would, as root
    return f"{path}:{rest}"


def shape_of(config: dict[str, Any]) -> str:
    host = config["HostConfig"]
    sources = [mount.get("Source", "") for mount in host["Mounts"]]
    sources += [volume.partition(":")[0] for volume in host["Binds"]]
    # A folder that was deleted and made again has its old path, but the old mount is dead.
    paths = [Path(source) for source in sources if source.startswith("/")]
    return fingerprint(config, [path.stat().st_ino for path in paths if path.exists()])


def warm_container(
    engine: Engine, config: dict[str, Any], slot: Slot, idle_seconds: int
) -> str | None:
    """The slot's container if it will do. Any other that the slot has is removed."""
    is_recent = (
        slot.pid_file.exists() and time.time() - slot.pid_file.stat().st_mtime < idle_seconds
    )
    slot.note_use()
    shape, warm = shape_of(config), None
    with attempting("list its containers"):
        for found in containers_of(engine, slot):
            if is_recent and found["State"] == "running" and found["Labels"][SHAPE_LABEL] == shape:
                warm = found["Id"]
            else:
                remove_container(engine, found["Id"])
    return warm
