"""What `tfci run` was asked to run, as a Job."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from tfci.config.jobs import Job
from tfci.config.project import JOBS_FILE
from tfci.model.configured import Step
from tfci.model.plan import COMMAND_JOB
from tfci.util.errors import UsageError, did_you_mean
from tfci.worktree import Worktree


def command_job(words: Sequence[str]) -> Job:
    return Job(COMMAND_JOB, (Step(name=COMMAND_JOB, run=shlex.join(words)),))


def named_job(worktree: Worktree, name: str, cwd: Path) -> Job:
    """A job of ci/jobs.yaml, or else a script. Those of ci/official have short names."""
    jobs, root = worktree.jobs.jobs, worktree.project.root
    if name in jobs:
        return jobs[name]
    scripts = worktree.project.upstream_scripts()
    places = [root / scripts[name]] if name in scripts else [cwd / name, root / name]
    found = next(filter(os.path.isfile, places), None)
    if found is None:
        known = f"`tfci list` shows the jobs in {JOBS_FILE}" if jobs else f"add it to {JOBS_FILE}"
        if scripts:
            known = "`tfci list` shows the scripts"
        elif not (root / JOBS_FILE).exists():
            known = f"`tfci init` writes a {JOBS_FILE}"
        guess = did_you_mean(name, [*jobs, *scripts])
        raise UsageError(
            f"unknown {'script' if '/' in name else 'job'} '{name}'",
            f"{guess}{known}; `tfci run -- COMMAND` runs any command.",
        )
    script = found.parent.resolve() / found.name
    if not script.is_relative_to(root):
        raise UsageError(
            f"the script {script} is outside the project",
            f"move it into {root}: a run sees and records only the checkout.",
        )
    relative = script.relative_to(root).as_posix()
    for job in jobs.values():
        commands = [(s.working_directory, s.run.strip().removeprefix("./")) for s in job.steps]
        if commands == [(".", relative)]:
            return job
    run = shlex.quote(f"./{relative}")
    if not os.access(script, os.X_OK):
        run = f"bash {run}"
    return Job(relative, (Step(name=script.name, run=run),))
