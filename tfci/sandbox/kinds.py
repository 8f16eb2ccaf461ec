"""The table of sandboxes. Code outside this package asks it, and never tests a kind's name."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.plan import SandboxKind, SandboxSpec
from tfci.model.record import SandboxFacts
from tfci.model.reporter import Reporter
from tfci.sandbox import machine
from tfci.sandbox.base import Sandbox, SandboxRequest
from tfci.sandbox.platforms import untested_platform
from tfci.util.errors import InfrastructureError


class SandboxType(Struct, frozen=True):
    where: str
    open: Callable[[SandboxRequest, Reporter], Sandbox]
    uses_image: bool = False  # and with it the Docker options
    # What it guarantees. Without a container, a foreign run needs `--allow host`.
    isolation: Literal["none", "container"] = "none"
    # What a Plan's sandbox would turn out to be now. With None, no result of it is reused.
    resolve: Callable[[SandboxSpec], SandboxSpec | None] = lambda spec: None


def _on_the_host(request: SandboxRequest, reporter: Reporter) -> Sandbox:
    from tfci.sandbox.host import HostSandbox

    return HostSandbox(request, reporter)


def _in_docker(request: SandboxRequest, reporter: Reporter) -> Sandbox:
    from tfci.sandbox.docker.engine import NoEngine, connect
    from tfci.sandbox.docker.sandbox import DockerSandbox

    try:
        engine = connect()
    except NoEngine as absent:
        if request.purpose == "foreign":  # which takes no env
            absent.hint = (
                "start Docker or point DOCKER_HOST at it. If you trust the run, "
                "--allow host --set TFCI_DOCKER_ENABLE=0 replays it on the host."
            )
        raise
    return DockerSandbox(engine, request, reporter)


def _in_either(request: SandboxRequest, reporter: Reporter) -> Sandbox:
    from tfci.sandbox.docker.engine import NoEngine

    try:
        return _in_docker(request, reporter)
    except NoEngine as absent:
        if request.spec.limits.gpus and not machine.usable_gpus():
            raise InfrastructureError(
                f"the run asks for a GPU, but {absent.message}, and there is no GPU on the host",
                "check `nvidia-smi`, or set a TFCI_DOCKER_ARGS that asks for none.",
            ) from None
        unused = ", without the image or Docker options" * bool(
            request.image or request.docker_args
        )
        reporter.notice(f"{absent.message}, so this runs on the host{unused}.")
        return _on_the_host(request, reporter)


def _with_its_image(spec: SandboxSpec) -> SandboxSpec | None:
    from tfci.sandbox.docker.engine import NoEngine, connect
    from tfci.sandbox.docker.images import local_identity

    try:
        engine = connect()
    except NoEngine:
        return SandboxSpec(kind="host") if spec.kind == "auto" else None
    found = local_identity(engine, spec.image) if spec.image else None
    return replace(spec, kind="docker", pins=(found,) if found else ())


SANDBOXES: dict[SandboxKind, SandboxType] = {
    "host": SandboxType("on the host", _on_the_host, resolve=lambda spec: spec),
    "docker": SandboxType(
        "in Docker", _in_docker, uses_image=True, isolation="container", resolve=_with_its_image
    ),
    "auto": SandboxType(
        "in Docker if an engine answers", _in_either, uses_image=True, resolve=_with_its_image
    ),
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
