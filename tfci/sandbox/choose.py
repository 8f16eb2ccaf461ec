"""Docker or the host."""

from tfci.model.reporter import Reporter
from tfci.sandbox.base import Sandbox, SandboxRequest
from tfci.sandbox.platforms import untested_platform


def open_sandbox(request: SandboxRequest, reporter: Reporter) -> Sandbox:
    if untested := untested_platform():
        reporter.notice(f"{untested[0]}.")
    if request.spec.kind == "host":
        return _on_the_host(request, reporter)

    from tfci.sandbox.docker.engine import NoEngine, connect
    from tfci.sandbox.docker.sandbox import DockerSandbox

    try:
        engine = connect()
    except NoEngine as absent:
        if request.spec.kind == "docker":
            raise
        unused = (
            ", without the image or Docker options" if request.image or request.docker_args else ""
        )
        reporter.notice(f"{absent.message}, so this runs on the host{unused}.")
        return _on_the_host(request, reporter)
    return DockerSandbox(engine, request, reporter)


def _on_the_host(request: SandboxRequest, reporter: Reporter) -> Sandbox:
    from tfci.sandbox.host import HostSandbox

    return HostSandbox(request, reporter)
