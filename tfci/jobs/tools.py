"""The toolchains that a project's jobs ask for: locking all of them, and installing one."""

from pathlib import Path
from typing import TYPE_CHECKING

from tfci.config import settings
from tfci.jobs.target import named_job
from tfci.model.plan import Toolchain
from tfci.sandbox.docker.images import TOOLS_MOUNT
from tfci.session import Session
from tfci.toolchain.install import install
from tfci.toolchain.lock import locked_toolchain
from tfci.toolchain.specs import requested_specs
from tfci.util.errors import UsageError

if TYPE_CHECKING:  # it loads py-rattler
    from tfci.toolchain.update import LockChange


def lock_tools(session: Session, envs: str | None, *, upgrade: bool, prune: bool) -> "LockChange":
    from tfci.toolchain.update import update_lock

    checkout = session.checkout
    defined = checkout.jobs
    jobs_of = {
        each: {*defined.jobs} for each in (session.selection(checkout, envs), defined.default)
    }
    for cell in (cell for matrix in defined.matrices.values() for cell in matrix.cells()):
        jobs_of.setdefault(cell.selection, set()).add(cell.job)
    # No tools stands for scripts and commands.
    needs = [
        (session.compose(checkout, selection), tools)
        for selection, names in jobs_of.items()
        for tools in [(), *(defined.jobs[name].tools for name in sorted(names))]
    ]
    return update_lock(
        checkout.project, needs, session.cache, session.reporter, upgrade=upgrade, prune=prune
    )


def install_tools(session: Session, envs: str | None, job: str | None) -> tuple[Toolchain, Path]:
    """For a remote worker, which mounts the folder where a container has it."""
    checkout = session.checkout
    config = session.compose(checkout, envs)
    if not (
        specs := requested_specs(config, named_job(checkout, job, Path.cwd()).tools if job else ())
    ):
        raise UsageError(
            "this configuration has no toolchain", "add a platform, such as linux_x86."
        )
    toolchain = locked_toolchain(checkout.project, specs)
    channel = settings.TOOLS_CHANNEL.text(config.values)
    with session.cache.use():
        return toolchain, install(toolchain, TOOLS_MOUNT, channel, session.cache, session.reporter)
