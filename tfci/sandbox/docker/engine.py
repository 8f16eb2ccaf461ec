"""Reaching the Docker engine that the docker command would use."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from msgspec import Struct
from msgspec.structs import replace

from tfci.sandbox.docker.transport import (
    CONFLICT,
    FIRST_REFUSAL,
    NOT_FOUND,
    Refusal,
    Transport,
    UnixTransport,
)
from tfci.sandbox.slots import Slot
from tfci.util.errors import InfrastructureError, root_cause
from tfci.util.files import text_if_any

SLOT_LABEL = "tfci.slot"
SHAPE_LABEL = "tfci.shape"
CONFINED_LABEL = "tfci.confined"
ASSEMBLED_LABEL = "tfci.assembled"
ASSEMBLED_REPOSITORY = "tfci-assembled"
ROOTLESS_CALLER = "0:0"  # a rootless engine maps the caller to root

_DEFAULT_ADDRESS = "unix:///var/run/docker.sock"


class NoEngine(InfrastructureError):
    pass


class NotFound(Refusal):
    pass


class Engine(Struct, frozen=True):
    transport: Transport
    address: str
    product: str
    version: str
    _prefix: str  # of each path, for the version of the API

    @property
    def is_podman(self) -> bool:
        return self.product == "Podman"

    @property
    def api_version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self._prefix)))

    def libpod(self) -> "Engine":
        """The same Podman, through its own API."""
        return replace(self, _prefix="/v4.0.0/libpod")

    def client_command(self) -> list[str]:
        """Empty if none is on PATH."""
        if shutil.which("docker"):
            return ["docker"]
        has_its_own = self.is_podman and shutil.which("podman")
        return ["podman", f"--url={self.address}"] if has_its_own else []

    def architecture(self) -> str:
        with attempting("describe itself"):
            return str(self.call("GET", "/version")["Arch"])

    def raw(self, method: str, path: str, body: object = None, /, **query: object) -> bytes:
        """A body of bytes is a tar file, and any other goes as JSON."""
        given = {name: value for name, value in query.items() if value is not None}
        target = f"{self._prefix}{quote(os.fsencode(path), safe='/:@')}"
        target += f"?{urlencode(given)}" if given else ""
        if isinstance(body, bytes):
            status, _, answer = self.transport.send(method, target, body, "application/x-tar")
        else:
            text = b"" if body is None else json.dumps(body).encode()
            status, _, answer = self.transport.send(method, target, text, "application/json")
        if status < FIRST_REFUSAL:
            return answer
        explanation = answer.decode(errors="replace")
        with suppress(ValueError, KeyError, TypeError):
            explanation = json.loads(answer)["message"]
        raise (NotFound if status == NOT_FOUND else Refusal)(explanation, status)

    def call(self, method: str, path: str, body: object = None, /, **query: object) -> Any:
        try:
            return json.loads(self.raw(method, path, body, **query))
        except ValueError:
            raise ConnectionError("its answer is cut short") from None

    def labelled(self, kind: str, label: str, **query: object) -> list[dict[str, Any]]:
        """The `containers` or `images` that have a label."""
        filters = json.dumps({"label": [label]})
        return list(self.call("GET", f"/{kind}/json", filters=filters, **query))

    def create_container(self, config: Mapping[str, Any], **query: object) -> str:
        return str(self.call("POST", "/containers/create", config, **query)["Id"])

    def state_of(self, container: str) -> dict[str, Any]:
        """Empty if it is gone."""
        with suppress(NotFound):
            return dict(self.call("GET", f"/containers/{container}/json")["State"])
        return {}

    def is_rootless(self) -> bool:
        facts = self.call("GET", "/info")
        options = facts.get("SecurityOptions") or []
        # Podman 4.3 has only the first.
        return bool(facts.get("Rootless")) or any("rootless" in option for option in options)

    def caller(self) -> str:
        """The caller's UID:GID in a container that has the engine's own user namespace."""
        return ROOTLESS_CALLER if self.is_rootless() else f"{os.getuid()}:{os.getgid()}"


def configured_address() -> str:
    if address := os.environ.get("DOCKER_HOST"):
        return address
    name = os.environ.get("DOCKER_CONTEXT")
    config = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "config.json")
    if not name and "currentContext" not in text_if_any(config):
        return _DEFAULT_ADDRESS
    from tfci.sandbox.docker.client import context_address

    with attempting("read the context", "check it with `docker context inspect`."):
        return context_address(name)


def connect(address: str | None = None) -> Engine:
    """Connects to the configured engine, or to the one at an address that it once had."""
    address = address or configured_address()
    try:
        transport: Transport
        if address.startswith("unix:///"):
            transport = UnixTransport(address.removeprefix("unix://"))
        else:
            from tfci.sandbox.docker.client import Client

            transport = Client(address)
        # For /version, the engine would start three programs.
        headers = transport.send("GET", "/_ping", b"", "text/plain").headers
        if "api-version" not in headers:
            raise ConnectionError("another kind of server answers there")
        name, _, version = headers.get("server", "").partition(" ")[0].partition("/")
        product = "Podman" if name == "Libpod" else "Docker"
        return Engine(transport, address, product, version, f"/v{headers['api-version']}")
    except (ConnectionError, Refusal) as error:
        raise NoEngine(
            f"no Docker engine answers at {address} ({root_cause(error)})",
            "start Docker or point DOCKER_HOST at it, or add the env no_docker to run on the host.",
        ) from None


@contextmanager
def attempting(action: str, hint: str = "check the engine with `docker info`.") -> Iterator[None]:
    """Turns whatever the engine or the connection raises into one of tfci's errors."""
    try:
        yield
    except (Refusal, ConnectionError) as error:
        reason = str(error) if isinstance(error, Refusal) else root_cause(error)
        message = f"Docker could not {action}: {' '.join(reason.split())}"
        raise InfrastructureError(message, hint) from None


def containers_of(engine: Engine, slot: Slot) -> list[dict[str, Any]]:
    return engine.labelled("containers", f"{SLOT_LABEL}={slot.folder}", all=1)


def remove_containers(engine: Engine, slot: Slot) -> None:
    with attempting("remove a container"):
        for container in containers_of(engine, slot):
            remove_container(engine, container["Id"])


def remove_container(engine: Engine, container: str) -> None:
    with suppress(NotFound):
        try:
            engine.raw("DELETE", f"/containers/{container}", force=1, v=1)
        except Refusal as refusal:
            if refusal.status != CONFLICT:
                raise
            # It is already removing itself.
            engine.raw("POST", f"/containers/{container}/wait", condition="removed")
