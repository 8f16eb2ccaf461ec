"""What takes docker-py: contexts, engines behind TLS or ssh, and registries' credentials."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

import docker
import docker.auth
import docker.errors
import requests
import urllib3.exceptions
from docker.context import ContextAPI
from docker.context.config import get_current_context_name

from tfci.sandbox.docker.transport import TIMEOUT_SECONDS, Answer, Refusal
from tfci.util.errors import UsageError


@contextmanager
def _translated() -> Iterator[None]:
    """Raises what a Transport would."""
    try:
        yield
    except docker.errors.APIError as error:
        raise Refusal(str(error.explanation or error), error.status_code) from None
    except (
        docker.errors.DockerException,
        requests.RequestException,
        urllib3.exceptions.HTTPError,  # from a stream that is cut
    ) as error:
        raise ConnectionError from error


def context_address(name: str | None) -> str:
    name = name or get_current_context_name()
    with _translated():
        context = ContextAPI.get_context(name)
    # docker-py itself would silently take the default socket.
    if context is None or not context.Host:
        raise UsageError(
            f"there is no Docker context '{name}'",
            "pick one from `docker context ls` with `docker context use`, or unset DOCKER_CONTEXT.",
        )
    return str(context.Host)


def full_name(repository: str) -> str:
    """With the registry, and the namespace, that a short name leaves out."""
    registry, name = docker.auth.resolve_repository_name(repository)
    is_official = registry == docker.auth.INDEX_NAME and "/" not in name
    return f"{registry}/{'library/' * is_official}{name}"


class Client:
    def __init__(self, address: str) -> None:
        self._owners: list[object] = []  # a socket closes with its stream
        with _translated():
            if address.startswith(("unix://", "http+unix://")):
                self._api = docker.APIClient(address, version="auto", timeout=TIMEOUT_SECONDS)
            else:
                # Only the caller's configuration has the TLS and ssh settings.
                self._api = docker.from_env(timeout=TIMEOUT_SECONDS, use_ssh_client=True).api

    def send(self, method: str, target: str, body: bytes, kind: str) -> Answer:
        url, headers = self._api.base_url + target, {"Content-Type": kind}
        with _translated():
            said = self._api.request(
                method, url, data=body, headers=headers, timeout=TIMEOUT_SECONDS
            )
            return Answer(said.status_code, said.headers, said.content)

    def attach(self, execution: str) -> socket.socket:
        with _translated():
            stream: Any = self._api.exec_start(execution, socket=True)
        self._owners.append(stream)
        return cast(socket.socket, getattr(stream, "_sock", stream))

    @contextmanager
    def export(self, image: str) -> Iterator[IO[bytes]]:
        """The tar file of `docker save`, as a stream."""
        url = f"{self._api.base_url}/images/{image}/get"
        with _translated(), self._api.get(url, stream=True, timeout=TIMEOUT_SECONDS) as said:
            if not said.ok:
                raise Refusal(said.text, said.status_code)
            yield cast(IO[bytes], said.raw)

    def look_up(self, name: str) -> None:
        """Raises unless the image's registry has it."""
        with _translated():
            self._api.inspect_distribution(name)

    def pull(self, name: str, platform: str | None) -> None:
        with _translated():
            for event in self._api.pull(name, stream=True, decode=True, platform=platform):
                # Newer engines send only the second.
                if failure := event.get("error") or event.get("errorDetail", {}).get("message"):
                    raise Refusal(failure)
