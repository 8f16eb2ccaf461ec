"""The job, script or command that a command line names."""

from pathlib import Path

from msgspec.structs import replace

from tfci.cli.invocation import Invocation
from tfci.config.jobs import DURATION_HINT, Job, parse_duration
from tfci.config.workspace import Workspace
from tfci.jobs import planner, target
from tfci.util.errors import UsageError


def chosen_job(invocation: Invocation, workspace: Workspace, cwd: Path) -> Job:
    options, words = invocation.options, invocation.words
    if bool(options.target) == bool(words):
        raise UsageError(
            "give one thing to run: a job, a script, or a command after --",
            "`tfci list` shows the jobs. A script with arguments goes after -- too.",
        )
    job = target.command_job(words) if words else target.named_job(workspace, options.target, cwd)
    if options.timeout is not None:
        seconds = parse_duration(options.timeout)
        if seconds is None:
            raise UsageError(f"--timeout: '{options.timeout}' is not a time", DURATION_HINT)
        job = replace(job, steps=tuple(replace(step, timeout=seconds) for step in job.steps))
    pass_env = [glob for given in options.pass_env for glob in given.split(",")]
    return planner.with_pass_env(workspace, job, pass_env)
