"""Giving a replay's container the original's number of CPUs, and its paths."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tfci.sandbox.base import SandboxRequest
from tfci.sandbox.docker.args import mounts
from tfci.sandbox.docker.container import bind, mount_targets
from tfci.sandbox.docker.engine import Engine, attempting
from tfci.sandbox.process_facts import cpus_for
from tfci.sandbox.service_folders import stand_in
from tfci.sandbox.slots import Slot

# The image's programs, and what the engine mounts itself.
_NEEDED = re.compile(
    r"/(|tmp|var|var/tmp|opt|usr|usr/local|root|home)"
    r"|/(s?bin|lib\w*|etc|dev|proc|sys|run|var/run|usr/(local/)?(s?bin|lib\w*|include))(/.*)?"
)


def make(host: dict[str, Any], request: SandboxRequest, slot: Slot, engine: Engine) -> Path:
    """Adds to a container's HostConfig. Returns where its steps are to see the project."""
    cpus = cpus_for(request.process, os.cpu_count(), slot.folder.name)
    if cpus and "CpusetCpus" not in host:
        with attempting("describe itself"):
            facts = {} if engine.is_rootless() else engine.call("GET", "/info")
        # A rootless engine cannot, and one in a virtual machine has other CPUs.
        if facts.get("CPUSet") and facts.get("NCPU") == os.cpu_count():
            host["CpusetCpus"] = ",".join(map(str, cpus))
    if (top := _top_for(request, [*mount_targets(host), *host.get("Tmpfs", ())])) is None:
        return request.root
    # The clone stays at its own path too, which tfci's files in the slot name.
    for path in (request.checkout, *request.read_only):
        if path.is_relative_to(request.checkout):
            target = top / path.relative_to(request.checkout)
            host["Mounts"].append(bind(path, target, path != request.checkout))
    return top / request.root.relative_to(request.checkout)


def mount_folders(
    host: dict[str, Any], request: SandboxRequest, slot: Slot, root: Path
) -> tuple[str, ...]:
    """A CI service's, all or none. `root` is where the clone is mounted, which may be in one."""
    targets = (Path(os.path.normpath(t)) for t in (*mount_targets(host), *host.get("Tmpfs", ())))
    others = [each for each in targets if not each.is_relative_to(root)]
    folders = [*map(Path, request.folders)]
    is_safe = root != request.root and not any(
        _NEEDED.fullmatch(str(folder))
        or folder.is_relative_to(root)
        or any(each.is_relative_to(folder) or folder.is_relative_to(each) for each in others)
        for folder in folders
    )
    if not (folders and is_safe):
        return ()
    stand_in(str(root), slot).mkdir(parents=True)  # or else the engine would, as root
    for folder in folders:
        (source := stand_in(str(folder), slot)).mkdir(parents=True, exist_ok=True)
        if not any(parent in folders for parent in folder.parents):
            host["Mounts"].append(bind(source, folder, False))
    return request.folders


def _top_for(request: SandboxRequest, mounted: Collection[str]) -> Path | None:
    """None unless that is safe. `mounted` are the targets of the container's other mounts."""
    wanted = request.process.path if request.process else ""
    within = request.root.relative_to(request.checkout).parts
    top = Path(*Path(wanted).parts[: -len(within) or None])
    is_plain = wanted == os.path.normpath(wanted) and re.fullmatch(r"/[^/].{0,1000}", wanted)
    if not (is_plain and wanted.isprintable() and top.joinpath(*within) == Path(wanted)):
        return None
    if top == request.checkout or _NEEDED.fullmatch(str(top)):
        return None
    # Through an engine's socket, a step that mounts its $PWD would get this machine's folder there.
    if any(Path(source).is_socket() for source, _ in mounts(request.docker_args)):
        return None
    own = {request.checkout, *request.read_only}
    for target in (Path(os.path.normpath(each)) for each in mounted):
        # The engine would make the inner one's mount point among the outer one's files.
        if target.is_relative_to(top) or top.is_relative_to(target):
            return None
        if target not in own and target.is_relative_to(request.checkout):  # it would be missing
            return None
    return top
