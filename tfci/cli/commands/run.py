"""tfci run"""

import tempfile
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from tfci.cli import views
from tfci.cli.invocation import Invocation
from tfci.config.jobs import DURATION_HINT, Job, parse_duration
from tfci.model.errors import UsageError
from tfci.model.plan import Plan
from tfci.model.record import EXIT_CODES
from tfci.run import planner, target
from tfci.run.runner import run_plan
from tfci.run.site import Site
from tfci.source.snapshot import snapshot


def execute(invocation: Invocation) -> int:
    console, root = invocation.console, invocation.project.root
    plan = _plan(invocation)
    repository = invocation.repository
    with tempfile.TemporaryDirectory() as changes:
        if repository:
            source = snapshot(repository, Path(changes), invocation.secrets)
            plan = planner.with_source(plan, source, root.relative_to(repository.top).as_posix())
        for warning in plan.warnings:
            console.warning(warning)
        if invocation.options.dry_run:
            if not console.json_mode:
                views.print_inputs(console.out, plan)
            console.json(plan)
            return 0
        site = Site(
            invocation.workspace, repository, invocation.store, invocation.cache, Path(changes)
        )
        shell = invocation.wants_shell_on_failure()
        record, folder = run_plan(plan, site, invocation.reporter, shell_on_failure=shell)

    if record.error is None or record.steps[0].started:
        views.print_outcome(console.out, record, folder.path)
    views.print_ending(console, record)
    console.json(record)
    return EXIT_CODES[record.status]


def _plan(invocation: Invocation) -> Plan:
    workspace, job = invocation.workspace, _job(invocation)
    pass_env = [glob for given in invocation.options.pass_env for glob in given.split(",")]
    job = replace(job, pass_env=(*workspace.jobs.pass_env, *job.pass_env, *pass_env))
    config = invocation.compose(planner.selection_for(job, invocation.selection, workspace))
    planner.check_output_folder(workspace, config)
    return planner.make_plan(workspace, job, config, datetime.now(timezone.utc).date())


def _job(invocation: Invocation) -> Job:
    name, words, limit = invocation.options.target, invocation.words, invocation.options.timeout
    if bool(name) == bool(words):
        raise UsageError(
            "give one thing to run: a job, a script, or a command after --",
            "`tfci list` shows the jobs. A script with arguments goes after -- too.",
        )
    job = (
        target.command_job(words)
        if words
        else target.named_job(invocation.workspace, name, Path.cwd())
    )
    if limit is None:
        return job
    seconds = parse_duration(limit)
    if seconds is None:
        raise UsageError(f"--timeout: '{limit}' is not a time", DURATION_HINT)
    return replace(job, steps=tuple(replace(step, timeout=seconds) for step in job.steps))
