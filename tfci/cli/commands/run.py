"""tfci run"""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import asdict, replace

from tfci.cli.chosen_job import chosen_job
from tfci.cli.invocation import Invocation
from tfci.cli.single_job import NeededJobDidNotPass, SingleJob
from tfci.cli.views import runs
from tfci.model.record import EXIT_CODES, Record
from tfci.run.checkout import in_checkout


def execute(invocation: Invocation) -> int:
    console, options = invocation.console, invocation.options
    job = chosen_job(invocation, invocation.workspace, Path.cwd())
    single = SingleJob(invocation, job, stages=not options.dry_run and not options.repeat)
    if options.dry_run:
        with in_checkout(single.plan, invocation.site) as (plan, _):
            for warning in plan.warnings:
                console.warning(warning)
            if job.needs:
                console.notice(f"it would also get the artifacts of {', '.join(job.needs)}.")
            if not console.json_mode:
                runs.print_inputs(console.out, plan)
            console.json(plan)
        return 0

    records = list(_runs(invocation, single))
    record = _telling(records)
    if options.junit or os.environ.get("GITHUB_STEP_SUMMARY"):
        _report(invocation, record)
    if options.repeat:
        from tfci.jobs.flake_rate import flake_rate

        rate = flake_rate(records)
        runs.print_flake_rate(console.out, rate)
        console.json(asdict(record) | {"repeat": rate})
    else:
        console.json(record)
    return EXIT_CODES[record.status]


def _runs(invocation: Invocation, single: SingleJob) -> Iterator[Record]:
    repeat, shell = invocation.options.repeat, invocation.wants_shell_on_failure()
    plan = replace(single.plan, repeated=bool(repeat))
    for number in range(1, (repeat or 1) + 1):
        if repeat:
            invocation.console.notice(f"run {number} of {repeat}.")
        try:
            record, _ = single.run(plan, single.job.needs, shell=shell)
        except NeededJobDidNotPass as needed:
            yield needed.record
            return
        yield record
        if record.status not in ("passed", "failed"):
            return


def _telling(records: list[Record]) -> Record:
    """The one that cut the series short, else the last that failed, else the last."""
    return next((each for each in reversed(records) if each.status != "passed"), records[-1])


def _report(invocation: Invocation, record: Record) -> None:
    from tfci.cli.reports import write_reports
    from tfci.jobs.results import result_of

    junit = invocation.options.junit
    results = [result_of(record)]
    write_reports(invocation.console, record.job, record.status, results, junit and Path(junit))
