"""The table of sandboxes. Code outside this package asks it, and never tests a kind's name."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from tfci.model.plan import SandboxKind, SandboxSpec
from tfci.model.record import SandboxFacts
from tfci.model.reporter import Reporter
from tfci.sandbox.base import Sandbox, SandboxRequest
from tfci.sandbox.platforms import untested_platform


class SandboxType(Struct, frozen=True):
    where: str
    open: Callable[[SandboxRequest, Reporter], Sandbox]
    uses_image: bool = False  # and with it the Docker options
    # What it guarantees. Without a container, a foreign run needs `--allow host`.
    isolation: Literal["none", "container"] = "none"


def _on_the_host(request: SandboxRequest, reporter: Reporter) -> Sandbox:
    from tfci.sandbox.host import HostSandbox

    return HostSandbox(request, reporter)


def _in_docker(request: SandboxRequest, reporter: Reporter) -> Sandbox:
    from tfci.sandbox.docker.engine import connect
    from tfci.sandbox.docker.sandbox import DockerSandbox

    return DockerSandbox(connect(), request, reporter)


def _in_either(request: SandboxRequest, reporter: Reporter) -> Sandbox:
    from tfci.sandbox.docker.engine import NoEngine

    try:
        return _in_docker(request, reporter)
    except NoEngine as absent:
        unused = ", without the image or Docker options" * bool(
            request.image or request.docker_args
        )
        reporter.notice(f"{absent.message}, so this runs on the host{unused}.")
        return _on_the_host(request, reporter)


SANDBOXES: dict[SandboxKind, SandboxType] = {
    "host": SandboxType("on the host", _on_the_host),
    "docker": SandboxType("in Docker", _in_docker, uses_image=True, isolation="container"),
    "auto": SandboxType("in Docker if an engine answers", _in_either, uses_image=True),
}


def open_sandbox(request: SandboxRequest, reporter: Reporter) -> Sandbox:
    if untested := untested_platform():
        reporter.notice(f"{untested[0]}.")
    return SANDBOXES[request.spec.kind].open(request, reporter)


def uses_image(kind: SandboxKind) -> bool:
    return SANDBOXES[kind].uses_image


def is_isolated(kind: SandboxKind) -> bool:
    return SANDBOXES[kind].isolation == "container"


def describe_sandbox(spec: SandboxSpec) -> str:
    where = SANDBOXES[spec.kind].where
    if not uses_image(spec.kind):
        return where + (f", a container of {spec.image}" if spec.image else "")
    image = f"{spec.image} ({spec.pins[-1].rpartition('@')[2]})" if spec.pins else spec.image
    digest, warm = (spec.image_digest, spec.reused) if isinstance(spec, SandboxFacts) else ("", 0)
    image = digest or image or "an image assembled from the toolchain"
    return f"{where}, in {image}" + " (warm)" * warm
