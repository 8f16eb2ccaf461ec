"""tfci run"""

from pathlib import Path

from msgspec.structs import asdict, replace

from tfci.cli.console import Console
from tfci.cli.job_options import (
    InputOption,
    JunitOption,
    ShellOption,
    TargetOptions,
    VersionOptions,
)
from tfci.cli.options import option, switch
from tfci.cli.values import count
from tfci.cli.views import runs
from tfci.cli.worker_options import WorkerOption
from tfci.jobs.request import request_in_checkout
from tfci.model.record import EXIT_CODES
from tfci.providers import SUMMARY_VARIABLES
from tfci.session import Session


class Options(TargetOptions, InputOption, JunitOption, VersionOptions, ShellOption, WorkerOption):
    usage = "tfci run [options] (JOB | SCRIPT | -- COMMAND...)"
    dry_run: bool = switch("print what would run, and run nothing")
    fresh: bool = switch("start with nothing from earlier runs but downloads and Bazel's caches")
    repeat: int | None = option("N", "run it N times, and measure how often it fails", type=count)


def execute(options: Options, session: Session, console: Console) -> int:
    with options.placed(session, dry_run=options.dry_run, may_ask=False) as session:
        return _run(options, session, console)


def _run(options: Options, session: Session, console: Console) -> int:
    checkout, is_kept = session.checkout, not options.dry_run and not options.repeat
    job = options.job_in(checkout, Path.cwd())
    request = request_in_checkout(
        session,
        job,
        replace(options.of_the_job, fresh=options.fresh),
        options.of_the_release,
        stages="releases" if is_kept else "never",
        claim=True,
    )
    # Only now, so that most of this has loaded while the envs were evaluated.
    from tfci.cli.single_run import shown_pipeline
    from tfci.jobs.plan import plan_job, snapshot_for
    from tfci.jobs.single import run_series

    pipeline = shown_pipeline(
        session, console, request, options.input, shell=options.wants_shell(console)
    )
    if options.dry_run:
        plan = plan_job(session, snapshot_for(session, checkout, request), request)
        for warning in plan.warnings:
            console.warning(warning)
        if job.needs:
            console.notice(f"it would also get the artifacts of {', '.join(job.needs)}.")
        if not console.json_mode:
            runs.print_inputs(console.out, plan)
        console.json(plan)
        return 0
    series = list(run_series(session, request, pipeline, options.repeat))
    # The one that cut the series short, else the last that failed, else the last.
    run = next((each for each in reversed(series) if each.record.status != "passed"), series[-1])
    if options.junit or not SUMMARY_VARIABLES.isdisjoint(session.caller):
        from tfci.jobs.results import result_of
        from tfci.providers.reports import write_reports

        write_reports(
            session.reporter, run.record.job, run.record.status, [result_of(run)], options.junit
        )
    document = asdict(run.record)
    if options.repeat:
        from tfci.jobs.flake_rate import flake_rate

        document["repeat"] = flake_rate([each.record for each in series])
        runs.print_flake_rate(console.out, document["repeat"])
    console.json(document)
    return EXIT_CODES[run.record.status]
