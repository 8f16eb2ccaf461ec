"""Reaching the Docker engine that the docker command would use."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import docker
import docker.errors
import requests
from docker.context import ContextAPI
from docker.context.config import get_current_context_name

from tfci.model.errors import InfrastructureError, UsageError, root_cause
from tfci.sandbox.slots import Slot

SLOT_LABEL = "tfci.slot"
SHAPE_LABEL = "tfci.shape"
CONFINED_LABEL = "tfci.confined"
ASSEMBLED_LABEL = "tfci.assembled"
ASSEMBLED_REPOSITORY = "tfci-assembled"

ROOTLESS_CALLER = "0:0"  # a rootless engine maps the caller to root

_TIMEOUT_SECONDS = 120


class NoEngine(InfrastructureError):
    pass


@dataclass(frozen=True)
class Engine:
    api: docker.APIClient
    address: str
    version: str
    architecture: str

    def product(self) -> str:
        parts = self.api.version().get("Components") or []
        return "Podman" if any("Podman" in part["Name"] for part in parts) else "Docker"

    def is_rootless(self) -> bool:
        return any("rootless" in option for option in self.api.info().get("SecurityOptions") or [])

    def caller(self) -> str:
        """The caller's UID:GID in a container."""
        return ROOTLESS_CALLER if self.is_rootless() else f"{os.getuid()}:{os.getgid()}"


def configured_address() -> str:
    if address := os.environ.get("DOCKER_HOST"):
        return address
    name = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    # docker-py would silently take the default socket for a context that it cannot find.
    with attempting(f"read the context '{name}'", "check it with `docker context inspect`."):
        context = ContextAPI.get_context(name)
    if context is None or not context.Host:
        raise UsageError(
            f"there is no Docker context '{name}'",
            "pick one from `docker context ls` with `docker context use`, or unset DOCKER_CONTEXT.",
        )
    return str(context.Host)


def connect(address: str | None = None) -> Engine:
    """Connects to the configured engine, or to the one at an address that it once had."""
    address = address or configured_address()
    try:
        if address.startswith(("unix://", "http+unix://")):
            api = docker.APIClient(address, version="auto", timeout=_TIMEOUT_SECONDS)
        else:
            # Only the caller's configuration has the TLS and ssh settings.
            api = docker.from_env(timeout=_TIMEOUT_SECONDS, use_ssh_client=True).api
        facts = api.version()
        return Engine(api, address, facts["Version"], facts["Arch"])
    except (docker.errors.DockerException, requests.RequestException) as error:
        raise NoEngine(
            f"no Docker engine answers at {address} ({root_cause(error)})",
            "start Docker or point DOCKER_HOST at it, or add the env no_docker to run on the host.",
        ) from None


@contextmanager
def attempting(action: str, hint: str = "check the engine with `docker info`.") -> Iterator[None]:
    """Turns whatever the engine or the connection raises into one of tfci's errors."""
    try:
        yield
    except docker.errors.APIError as error:
        reason = re.sub(r"\s+", " ", str(error.explanation or error))
        raise InfrastructureError(f"Docker could not {action}: {reason}", hint) from None
    except (docker.errors.DockerException, requests.RequestException, ConnectionError) as error:
        raise InfrastructureError(f"Docker could not {action}: {root_cause(error)}", hint) from None


def containers_of(engine: Engine, slot: Slot) -> list[dict[str, Any]]:
    return list(engine.api.containers(all=True, filters={"label": f"{SLOT_LABEL}={slot.folder}"}))


def remove_containers(engine: Engine, slot: Slot) -> None:
    with attempting("remove a container"):
        for container in containers_of(engine, slot):
            remove_container(engine, container["Id"])


def remove_container(engine: Engine, container: str) -> None:
    try:
        engine.api.remove_container(container, force=True, v=True)
    except docker.errors.NotFound:
        pass
    except docker.errors.APIError as error:
        if error.status_code != requests.codes.conflict:
            raise
        # It is already removing itself.
        with suppress(docker.errors.NotFound):
            engine.api.wait(container, timeout=_TIMEOUT_SECONDS, condition="removed")
