"""A slot's container: reused if all that shaped it is equal, and else made anew."""

import io
import os
import tarfile
import time
from pathlib import Path
from typing import Any

import docker.errors

from tfci.model import files
from tfci.model.errors import UsageError
from tfci.model.plan import fingerprint
from tfci.sandbox import base
from tfci.sandbox.docker_args import parse_docker_args
from tfci.sandbox.engine import (
    ROOTLESS_CALLER,
    SHAPE_LABEL,
    SLOT_LABEL,
    Engine,
    attempting,
    containers_of,
    remove_container,
)
from tfci.sandbox.home_links import below_roots_home
from tfci.sandbox.images import TOOLS_MOUNT, Image, archive
from tfci.sandbox.slots import Slot

# A container waits this much longer than tfci counts on it, so it never ends just as it is reused.
_IDLE_MARGIN_SECONDS = 6


def certificate_mount(variable: str) -> Path:
    return Path("/etc/tfci", variable)


def container_config(
    request: base.Request, image: Image, tools: Path | None, search_path: str, slot: Slot
) -> dict[str, Any]:
    """The engine API's description of the container."""
    request.bazel_cache.mkdir(parents=True, exist_ok=True)
    mounts = [
        *(bind(path, path, False) for path in (request.checkout, slot.work, request.bazel_cache)),
        *(bind(path, path, True) for path in request.read_only),
        *(bind(path, certificate_mount(name), True) for name, path in request.certificates.items()),
        *([bind(tools, TOOLS_MOUNT, True)] if tools else []),
    ]
    host = parse_docker_args(request.docker_args).host_config
    idle = request.idle_seconds + _IDLE_MARGIN_SECONDS
    return {
        "Image": image.id,
        "Entrypoint": ["bash", "-c", base.script("keeper.bash"), "tfci-keeper"],
        "Cmd": [str(slot.pid_file), str(idle)],
        "Env": [f"PATH={search_path}"],
        "User": f"{os.getuid()}:{os.getgid()}",
        "WorkingDir": "/",
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": host
        | {
            "Init": True,
            "AutoRemove": True,
            "Mounts": mounts + host.get("Mounts", []),
            "Binds": [_prepared_volume(each, request.root) for each in host.get("Binds", [])],
            "GroupAdd": [*map(str, sorted(os.getgroups())), *host.get("GroupAdd", [])],
        },
    }


def bind(source: Path, target: Path, read_only: bool) -> dict[str, Any]:
    return {"Type": "bind", "Source": str(source), "Target": str(target), "ReadOnly": read_only}


def _prepared_volume(volume: str, root: Path) -> str:
    source, _, rest = volume.partition(":")
    if not source.startswith(("/", ".")):
        return volume  # a named volume
    path = (root / source).resolve()
    if not path.exists():
        path.mkdir(parents=True)  # or else the engine would, as root
    return f"{path}:{rest}"


def _shape(config: dict[str, Any]) -> str:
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
    # The keeper counts any change here as use.
    files.write_atomically(slot.pid_file, f"taken-{os.urandom(4).hex()}\n")
    shape, warm = _shape(config), None
    with attempting("list its containers"):
        for found in containers_of(engine, slot):
            if is_recent and found["State"] == "running" and found["Labels"][SHAPE_LABEL] == shape:
                warm = found["Id"]
            else:
                remove_container(engine, found["Id"])
    return warm


def start_container(
    engine: Engine, config: dict[str, Any], slot: Slot, platform: str | None
) -> str:
    labels = {SLOT_LABEL: str(slot.folder), SHAPE_LABEL: _shape(config)}
    hint = "check TFCI_DOCKER_ARGS, and that the engine shares this machine's files."
    if config["HostConfig"].get("DeviceRequests"):
        hint = (
            "a GPU needs NVIDIA's Container Toolkit. To do without, set TFCI_GPU_ENABLE=0 and a "
            f"TFCI_DOCKER_ARGS that has no --gpus. Also {hint}"
        )
    with attempting("start the container", hint):
        if engine.is_rootless():
            config = config | {"User": ROOTLESS_CALLER}
            config["HostConfig"] = config["HostConfig"] | {"GroupAdd": []}
        name = f"tfci-{slot.folder.name}-{os.urandom(3).hex()}"
        created = engine.api.create_container_from_config(
            config | {"Labels": labels}, name, platform
        )
        container: str = created["Id"]
        _add_user(engine, container, config["User"], slot.home)
        if any(map(below_roots_home, _mount_targets(config["HostConfig"]))):
            engine.api.put_archive(container, "/", archive({}, {"root": 0o755}))
        engine.api.start(container)
        _require_bash(engine, container)
    return container


def _mount_targets(host: dict[str, Any]) -> list[str]:
    return [each["Target"] for each in host["Mounts"]] + [b.split(":")[1] for b in host["Binds"]]


def _add_user(engine: Engine, container: str, user: str, home: Path) -> None:
    """Puts the caller into the image's user list, which git, Bazel and whoami all ask."""
    uid, gid = user.split(":")
    name = base.user_name()
    entries = {
        "passwd": f"{name}:x:{uid}:{gid}::{home}:/bin/sh\n",
        "group": f"{name}:x:{gid}:\n",
    }
    contents = {
        f"etc/{file}": os.fsencode(entry) + _read_file(engine, container, f"/etc/{file}")
        for file, entry in entries.items()
    }
    engine.api.put_archive(container, "/", archive(contents))


def _read_file(engine: Engine, container: str, path: str) -> bytes:
    try:
        chunks, _ = engine.api.get_archive(container, path)
    except docker.errors.NotFound:
        return b""
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as tar:
        member = tar.getmembers()[0]
        content = tar.extractfile(member) if member.isfile() else None
        return content.read() if content else b""


def _require_bash(engine: Engine, container: str) -> None:
    try:
        probe = engine.api.exec_create(container, ["bash", "-c", "sleep 0"])["Id"]
        engine.api.exec_start(probe)
        works = engine.api.exec_inspect(probe)["ExitCode"] == 0
    except docker.errors.APIError:
        works = False  # the keeper could not start either, and the container is gone
    if not works:
        unlike = f", on this engine for {engine.architecture}"
        raise UsageError(
            "bash or sleep does not run in the image"
            + (unlike if engine.architecture != "amd64" else ""),
            "use an image for this machine that has both. TFCI_TOOLS brings them to any x86-64 "
            "image with glibc 2.28 or later.",
        )
