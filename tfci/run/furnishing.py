"""What a sandbox gets before a step or a shell starts in it."""

from collections.abc import Iterator
from contextlib import contextmanager

from tfci.config import settings
from tfci.integrations.bazel.shim import install_shim
from tfci.integrations.tensorflow.relay import refuse_programs
from tfci.integrations.tensorflow.scripts import HOST_PROGRAMS
from tfci.model.plan import Plan
from tfci.run.inputs import copy_inputs, inputs_folder
from tfci.run.site import Site
from tfci.sandbox import home_links
from tfci.sandbox.base import Sandbox, SandboxRequest


@contextmanager
def furnished(
    sandbox: Sandbox, request: SandboxRequest, plan: Plan, site: Site, repro_line: str | None
) -> Iterator[None]:
    install_shim(sandbox, request, plan.replay, repro_line)
    copy_inputs(plan.inputs, site.inputs, inputs_folder(sandbox))
    if plan.upstream and plan.replay:
        refuse_programs(HOST_PROGRAMS, sandbox.slot.shims)
    in_docker = sandbox.facts.kind == "docker"
    # Upstream's no_docker leaves the mounts in the variable, and expects the caller's own files.
    on_host = plan.upstream and not plan.replay
    configured = settings.DOCKER_ARGS.words(site.workspace.secrets.refill_all(plan.variables))
    words = request.docker_args if in_docker else configured if on_host else ()
    with home_links.linked(sandbox.slot.home, words, in_docker=in_docker):
        yield
