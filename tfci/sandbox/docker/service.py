"""A service from an image: a container of its own, on the network of the steps."""

import re
import shlex
import time
from collections.abc import Mapping
from contextlib import suppress

from tfci.model.configured import Service
from tfci.model.plan import SandboxSpec
from tfci.model.reporter import Reporter
from tfci.sandbox.docker import images
from tfci.sandbox.docker.engine import (
    SHAPE_LABEL,
    SLOT_LABEL,
    Engine,
    NoEngine,
    attempting,
    connect,
    remove_container,
)
from tfci.sandbox.docker.execution import Execution, payloads_in
from tfci.sandbox.docker.transport import Refusal
from tfci.sandbox.slots import Slot
from tfci.util.errors import InfrastructureError, TfciError, UsageError

_NEEDS_A_SHELL = re.compile(r"[|&;<>()$`*\n]|^\w+=")
_LAST_LINES = 50_000
_CANNOT_RUN = (126, 127)


def image_of(service: Service, reporter: Reporter) -> images.Image:
    name, about = str(service.image), f"service '{service.name}'"
    try:
        if service.pins:
            spec = SandboxSpec(kind="docker", pins=service.pins)
            return images.pinned_image(connect(), name, spec, reporter)
        return images.named_image(connect(), name, False, None, reporter)
    except TfciError as error:
        hint = "check the image's name, the network, and `docker login` for a private registry."
        if isinstance(error, NoEngine):
            hint = "start Docker, or start the service from the job's tools with `run`."
        elif isinstance(error, UsageError):
            hint = "`image` takes NAME, NAME:TAG or NAME@sha256:DIGEST, in lower case."
        raise type(error)(f"{about}: {error.message}", hint) from None


def exposed_ports(service: Service) -> list[int]:
    with attempting(f"look at the image of service '{service.name}'"):
        details = images.details_of(connect(), str(service.image), service.pins)
    exposed = (details.get("Config") or {}).get("ExposedPorts") or ()
    return [int(port) for port in re.findall(r"(\d+)/tcp", " ".join(exposed))]


class ContainerService:
    def __init__(self, service: Service, slot: Slot, network: str) -> None:
        """The service has its image's pins, and its real values."""
        self._engine: Engine = connect()
        self._shells = ["sh", "bash"]
        slot.note_engine_of_services(self._engine.address)
        with attempting(f"start service '{service.name}'", "check its `image` and its `run`."):
            image = images.details_of(self._engine, str(service.image), service.pins)["Id"]
            self._id = self._engine.create_container(_config(service, image, slot, network))
            try:
                self._engine.raw("POST", f"/containers/{self._id}/start")
            except BaseException:
                self.stop()
                raise

    def exit_code(self) -> int | None:
        with attempting("look at a service"):
            state = self._engine.state_of(self._id)
        return None if state.get("Running") else int(state.get("ExitCode", -1))

    def check(self, command: str, seconds: float) -> tuple[int | None, bytes] | None:
        """Its exit code and output. None if the image lacks a shell, or that program."""
        while self._shells:
            with attempting("check a service"):
                code, output = self._execute(
                    [self._shells[0], "-c", f"exec 2>&1\n{command}"], seconds
                )
            if code not in _CANNOT_RUN:
                return code, output
            del self._shells[0]
        return None

    def _execute(self, words: list[str], seconds: float) -> tuple[int | None, bytes]:
        deadline, output = time.monotonic() + seconds, b""
        try:
            execution = Execution(self._engine, self._id, words)
        except Refusal:  # the container has ended, or has no such program
            return _CANNOT_RUN[0], b""
        while (chunk := execution.read(0.1)) is not None:
            output = (output + chunk)[-4096:]
            if time.monotonic() > deadline:
                return None, output
        return execution.exit_code(), output

    def output(self) -> bytes:
        with suppress(Refusal, ConnectionError):
            path = f"/containers/{self._id}/logs"
            return payloads_in(self._engine.raw("GET", path, stdout=1, stderr=1, tail=_LAST_LINES))
        return b"(the engine did not give this service's log)\n"

    def stop(self) -> None:
        with suppress(InfrastructureError), attempting("remove a container"):
            remove_container(self._engine, self._id)  # or else it goes with the slot's own


def _config(service: Service, image: str, slot: Slot, network: str) -> Mapping[str, object]:
    return {
        "Image": image,
        **({"Cmd": _words(service.run.strip())} if service.run else {}),
        "Env": [f"{name}={value}" for name, value in service.env.items()],
        "Labels": {SLOT_LABEL: str(slot.folder), SHAPE_LABEL: ""},
        "HostConfig": {
            "NetworkMode": network,
            "Init": True,
            "LogConfig": {"Type": "json-file", "Config": {"max-size": "20m"}},
        },
    }


def _words(command: str) -> list[str]:
    """An image's entry point often looks at the first, as PostgreSQL's does."""
    with suppress(ValueError):
        if not _NEEDS_A_SHELL.search(command):
            return shlex.split(command)
    return ["sh", "-c", command]
