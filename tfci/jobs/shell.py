"""A shell in the user's checkout, and the tools that any shell can add."""

from collections.abc import Sequence

from tfci.config import settings
from tfci.config.jobs import Job
from tfci.jobs.request import JobOptions, request_job
from tfci.jobs.run import Pipeline, planned
from tfci.model.configured import Step
from tfci.run.open_shell import ShellOptions, open_shell
from tfci.session import Session
from tfci.toolchain.extra import solve_extra
from tfci.util import clock


def shell_in_checkout(session: Session, envs: str | None, options: ShellOptions) -> int:
    job = Job("shell", (Step(name="shell", run=""),))
    request = request_job(session, session.checkout, job, JobOptions(envs=envs), clock.today())
    with planned(session, session.checkout, request, Pipeline()) as (plan, worktree):
        return open_shell(plan, plan.steps[0], session, worktree, options)


def shell_options(
    session: Session, envs: str | None, tools: Sequence[str], *, at_failure: bool
) -> ShellOptions:
    """The tools come from the channel of the user's own configuration."""
    if not tools:
        return ShellOptions(at_failure=at_failure)
    checkout = session.checkout_if_any
    own = session.compose(checkout, envs).values if checkout else session.caller
    channel = settings.TOOLS_CHANNEL.text(own)
    with session.reporter.progress(f"Solving {' '.join(tools)}"):
        solved = solve_extra(tools, channel, session.cache)
    return ShellOptions(at_failure=at_failure, tools=solved, channel=channel)
