"""tfci tools"""

from pathlib import Path

from tfci.cli.invocation import Invocation
from tfci.config import settings
from tfci.jobs.target import named_job
from tfci.sandbox.docker.images import TOOLS_MOUNT
from tfci.toolchain.install import install
from tfci.toolchain.lock import locked_toolchain
from tfci.toolchain.specs import requested_specs
from tfci.util.errors import UsageError


def execute(invocation: Invocation) -> int:
    name, config = invocation.options.job, invocation.compose(invocation.selection)
    job_tools = named_job(invocation.workspace, name, Path.cwd()).tools if name else ()
    if not (specs := requested_specs(config, job_tools)):
        raise UsageError(
            "this configuration has no toolchain", "add a platform, such as linux_x86."
        )
    toolchain = locked_toolchain(invocation.project, specs)
    channel = settings.TOOLS_CHANNEL.text(config.values)
    with invocation.cache.use():
        folder = install(toolchain, TOOLS_MOUNT, channel, invocation.cache, invocation.reporter)
    invocation.console.out.line(str(folder))
    invocation.console.json({"id": toolchain.id, "folder": str(folder), "mount": str(TOOLS_MOUNT)})
    return 0
