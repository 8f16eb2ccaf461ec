"""tfci run"""

import os
from dataclasses import replace
from pathlib import Path

from tfci.cli import views
from tfci.cli.invocation import Invocation
from tfci.cli.single_job import NeededJobDidNotPass, SingleJob
from tfci.config.jobs import DURATION_HINT, Job, parse_duration
from tfci.model.errors import UsageError
from tfci.model.record import EXIT_CODES, Record
from tfci.run import planner, target
from tfci.run.checkout import in_checkout


def execute(invocation: Invocation) -> int:
    console, options = invocation.console, invocation.options
    pass_env = [glob for given in options.pass_env for glob in given.split(",")]
    job = planner.with_pass_env(invocation.workspace, _job(invocation), pass_env)
    single = SingleJob(invocation, job, stages=not options.dry_run)
    if options.dry_run:
        with in_checkout(single.plan, invocation.site) as (plan, _):
            for warning in plan.warnings:
                console.warning(warning)
            if job.needs:
                console.notice(f"it would also get the artifacts of {', '.join(job.needs)}.")
            if not console.json_mode:
                views.print_inputs(console.out, plan)
            console.json(plan)
        return 0

    try:
        record, _ = single.run(single.plan, job.needs, shell=invocation.wants_shell_on_failure())
    except NeededJobDidNotPass as needed:
        record = needed.record
    if options.junit or os.environ.get("GITHUB_STEP_SUMMARY"):
        _report(invocation, record)
    console.json(record)
    return EXIT_CODES[record.status]


def _report(invocation: Invocation, record: Record) -> None:
    from tfci.cli.reports import write_reports
    from tfci.release.results import result_of

    junit = invocation.options.junit
    results = [result_of(record)]
    write_reports(invocation.console, record.job, record.status, results, junit and Path(junit))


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
