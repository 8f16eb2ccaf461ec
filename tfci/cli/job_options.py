"""The options of the commands that run jobs."""

import datetime
import sys
from pathlib import Path

from tfci.cli import values
from tfci.cli.console import Console
from tfci.cli.options import BaseOptions, EnvOptions, option, positional, repeated, switch
from tfci.config.fields import DURATION_HINT, parse_duration
from tfci.config.jobs import Job
from tfci.jobs.request import JobOptions, ReleaseOptions
from tfci.jobs.target import command_job, named_job
from tfci.util.errors import UsageError
from tfci.worktree import Worktree


class TargetOptions(EnvOptions):
    target: str | None = positional("JOB | SCRIPT", "what to run", nargs="?")
    pass_env: list[str] = repeated(
        "GLOB", "let these variables of yours reach the steps; they are recorded"
    )
    timeout: str | None = option("TIME", "the limit for each step, such as 30m")

    def job_in(self, worktree: Worktree, cwd: Path) -> Job:
        if bool(self.target) == bool(self.words):
            raise UsageError(
                "give one thing to run: a job, a script, or a command after --",
                "`tfci list` shows the jobs. A script with arguments goes after -- too.",
            )
        return command_job(self.words) if self.words else named_job(worktree, str(self.target), cwd)

    @property
    def of_the_job(self) -> JobOptions:
        seconds = None if self.timeout is None else parse_duration(self.timeout)
        if self.timeout is not None and seconds is None:
            raise UsageError(f"--timeout: '{self.timeout}' is not a time", DURATION_HINT)
        pass_env = tuple(glob for given in self.pass_env for glob in given.split(","))
        return JobOptions(envs=self.selection, pass_env=pass_env, timeout=seconds)


class InputOption(BaseOptions):
    input: list[str] = repeated(
        "RUN", "take a needed job's artifacts from this run, and do not run that job first"
    )


class JunitOption(BaseOptions):
    junit: Path | None = option("FILE", "write the results here as JUnit XML", type=Path)


class ShellOption(BaseOptions):
    shell_on_failure: bool = switch("open a shell where a step fails")

    def wants_shell(self, console: Console) -> bool:
        if self.shell_on_failure and not sys.stdin.isatty():
            console.notice("--shell-on-failure does nothing without a terminal.")
        return self.shell_on_failure and sys.stdin.isatty()


class VersionOptions(BaseOptions):
    date: datetime.date | None = option(
        "DAY",
        "the UTC day (default: that of this commit's first nightly run, or today)",
        type=values.day,
    )
    respin: int | None = option("N", "give a same-day fix a higher version", type=values.number)
    staging: str | None = option(
        "PLACE", "the folder or bucket that keeps a release's runs until they are published"
    )

    @property
    def of_the_release(self) -> ReleaseOptions:
        return ReleaseOptions(day=self.date, respin=self.respin, staging=self.staging)


class CellOptions(VersionOptions):
    only: list[str] = repeated(
        "WORDS", "only the matrix's cells with these jobs, values or names, as in wheel,py311,py312"
    )
