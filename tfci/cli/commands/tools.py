"""tfci tools"""

from tfci.cli.console import Console
from tfci.cli.options import EnvOptions, positional
from tfci.jobs.tools import install_tools
from tfci.sandbox.docker.images import TOOLS_MOUNT
from tfci.session import Session


class Options(EnvOptions):
    job: str | None = positional("JOB", "with this job's tools", nargs="?")


def execute(options: Options, session: Session, console: Console) -> int:
    toolchain, folder = install_tools(session, options.selection, options.job)
    console.out.line(str(folder))
    console.json({"id": toolchain.id, "folder": str(folder), "mount": str(TOOLS_MOUNT)})
    return 0
