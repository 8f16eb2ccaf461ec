"""The toolchains that a project's jobs ask for: locking all of them, and installing one."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tfci.config import settings
from tfci.config.jobs import Job
from tfci.jobs.request import JobOptions, config_for, passed_to
from tfci.jobs.target import named_job
from tfci.model.plan import Toolchain
from tfci.sandbox.docker.images import TOOLS_MOUNT
from tfci.session import Session
from tfci.toolchain.install import install
from tfci.toolchain.lock import locked_toolchain
from tfci.toolchain.specs import requested_specs
from tfci.util.errors import UsageError

if TYPE_CHECKING:  # it loads py-rattler
    from tfci.toolchain.update import ToolchainChange, Upgrade

_ANY_COMMAND = Job("", ())


def wanted_toolchains(session: Session, envs: str | None) -> dict[tuple[str, ...], str]:
    """The specs of each job with these envs, and its channel."""
    jobs = [*session.checkout.jobs.jobs.values()] or [_ANY_COMMAND]
    return _wanted(session, ((job, JobOptions(envs=envs)) for job in jobs))


def _wanted(session: Session, runs: Iterable[tuple[Job, JobOptions]]) -> dict[tuple[str, ...], str]:
    found, checkout = {}, session.checkout
    for job, options in runs:
        config = config_for(job, options, session, checkout)
        if specs := requested_specs(config, job.tools, passed_to(job, options, session, checkout)):
            found[specs] = settings.TOOLS_CHANNEL.text(config.values)
    return found


def lock_tools(
    session: Session, envs: str | None, *, upgrade: "Upgrade" = False, prune: bool = False
) -> "list[ToolchainChange]":
    from tfci.toolchain.update import update_lock

    defined = session.checkout.jobs
    runs = [
        (job, JobOptions(envs=selection))
        for selection in (session.selection(session.checkout, envs), defined.default)
        for job in (_ANY_COMMAND, *defined.jobs.values())
    ]
    for cell in (cell for matrix in defined.matrices.values() for cell in matrix.cells()):
        options = JobOptions(envs=cell.selection, matrix_values=cell.variables)
        runs += [(_ANY_COMMAND, options), (defined.jobs[cell.job], options)]
    wanted, project = _wanted(session, runs), session.checkout.project
    return update_lock(
        project, wanted, session.cache, session.reporter, upgrade=upgrade, prune=prune
    )


def install_tools(session: Session, envs: str | None, job: str | None) -> tuple[Toolchain, Path]:
    """For a remote worker, which mounts the folder where a container has it."""
    checkout = session.checkout
    chosen = named_job(checkout, job, Path.cwd()) if job else _ANY_COMMAND
    if not (wanted := _wanted(session, [(chosen, JobOptions(envs=envs))])):
        raise UsageError(
            "this configuration has no toolchain", "add a platform, such as linux_x86."
        )
    specs, channel = wanted.popitem()
    toolchain = locked_toolchain(checkout.project, specs)
    with session.cache.use():
        return toolchain, install(toolchain, TOOLS_MOUNT, channel, session.cache, session.reporter)
