"""A container's own network, reached through a second container that shares it.

tfci then listens on the container's loopback, and can reach just what the container can.
"""

import json
import os
import select
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from tfci.sandbox import dialer
from tfci.sandbox.base import SandboxRequest
from tfci.sandbox.docker.args import parse_docker_args
from tfci.sandbox.docker.confined import host_programs
from tfci.sandbox.docker.container import bind
from tfci.sandbox.docker.engine import SHAPE_LABEL, SLOT_LABEL, Engine, attempting, remove_container
from tfci.sandbox.docker.images import empty_image
from tfci.sandbox.network import Connect, Network, connect_outside, own_network
from tfci.sandbox.slots import Slot
from tfci.util.errors import InfrastructureError

_DOOR = Path("/tfci")


@contextmanager
def network_of(
    engine: Engine, container: str, request: SandboxRequest, slot: Slot
) -> Iterator[Network]:
    mode = parse_docker_args(request.docker_args).host_config.get("NetworkMode", "default")
    if mode == "host":
        with own_network() as network:
            yield network
        return
    # The user's own proxy or index may be on this machine's loopback.
    from_the_host: Connect | None = None
    if mode in ("default", "bridge") and request.purpose != "foreign":
        from_the_host = dialer.connect
    elif mode in ("default", "bridge") and request.folders and _has_no_address(engine, container):
        from_the_host = connect_outside  # an imported job has no recording to fall back on
    with (
        _dialer_beside(engine, container, request, slot) as control,
        _received(control) as listener,
    ):
        yield Network(listener, partial(_connect, control, from_the_host))


def _has_no_address(engine: Engine, container: str) -> bool:
    """As with an engine that has no bridge."""
    with attempting("describe the container"):
        networks = engine.call("GET", f"/containers/{container}/json")["NetworkSettings"]
    return not any(each.get("IPAddress") for each in (networks.get("Networks") or {}).values())


def _connect(
    control: socket.socket,
    from_the_host: Connect | None,
    host: str,
    port: int,
    timeout: float | None,
) -> socket.socket:
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours:
        with theirs:
            target = json.dumps([host, port, timeout]).encode()
            socket.send_fds(control, [target], [theirs.fileno()])
        try:
            opened = _received(ours)
        except ConnectionError as error:
            if from_the_host is None or "timed out" in str(error):
                raise
            return from_the_host(host, port, timeout)
    opened.settimeout(timeout)
    return opened


def _received(channel: socket.socket) -> socket.socket:
    text, numbers, _, _ = socket.recv_fds(channel, dialer.MESSAGE_BYTES, 1)
    if not numbers:
        raise ConnectionError(text.decode() or "the container's network is gone")
    os.set_inheritable(numbers[0], False)
    return socket.socket(fileno=numbers[0])


@contextmanager
def _dialer_beside(
    engine: Engine, container: str, request: SandboxRequest, slot: Slot
) -> Iterator[socket.socket]:
    with ExitStack() as stack:
        # Beside what steps can see of the slot.
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=slot.folder))
        door = stack.enter_context(_door_in(folder))
        with attempting("start the container for the recording proxy"):
            config = _config(engine, container, request, slot, Path(folder))
            helper = engine.create_container(config)
        try:
            with attempting("start the container for the recording proxy"):
                engine.raw("POST", f"/containers/{helper}/start")
                _await_its_call(engine, helper, door)
            yield stack.enter_context(door.accept()[0])
        finally:
            # Before tfci hangs up, since Podman cannot remove a container that is just ending.
            with suppress(InfrastructureError), attempting("remove a container"):
                remove_container(engine, helper)  # or else it goes with the slot's own


def _await_its_call(engine: Engine, helper: str, door: socket.socket) -> None:
    while not select.select([door], [], [], 0.2)[0]:
        if not engine.state_of(helper).get("Running"):
            raise InfrastructureError(
                "this machine's Python does not run in a container, "
                "which recording downloads in Docker needs",
                "add --network=host to TFCI_DOCKER_ARGS, or add the env no_docker.",
            )


@contextmanager
def _door_in(folder: str) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as door:
        opened = os.open(folder, os.O_RDONLY)
        try:
            door.bind(f"/proc/self/fd/{opened}/door")  # a socket's path has at most 107 bytes
        finally:
            os.close(opened)
        door.listen()
        yield door


def _config(
    engine: Engine, container: str, request: SandboxRequest, slot: Slot, folder: Path
) -> dict[str, Any]:
    python, seen = Path(sys.executable).resolve(), host_programs()
    for each in (Path(sys.base_prefix), Path(sys.base_prefix).resolve(), python):
        seen += [] if any(map(each.is_relative_to, seen)) else [each]
    script = Path(dialer.__file__).read_text(encoding="utf-8")
    return {
        "Image": empty_image(engine, request.cache).id,
        "Entrypoint": [str(python), "-I", "-S", "-c", script],
        "Cmd": [str(_DOOR / "door")],
        "User": engine.caller(),
        "Labels": {SLOT_LABEL: str(slot.folder), SHAPE_LABEL: ""},
        "HostConfig": {
            "NetworkMode": f"container:{container}",
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "Mounts": [*(bind(path, path, True) for path in seen), bind(folder, _DOOR, False)],
        },
    }
