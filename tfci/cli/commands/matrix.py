"""tfci matrix"""

from contextlib import ExitStack

from msgspec.structs import asdict

from tfci.cli import values
from tfci.cli.console import Console
from tfci.cli.job_options import CellOptions, JunitOption
from tfci.cli.options import EnvOptions, option, positional, repeated, switch
from tfci.cli.views.matrices import MatrixView, print_table
from tfci.cli.views.releases import print_publication
from tfci.cli.worker_options import WORKER
from tfci.jobs.resume import MatrixPlan
from tfci.model.record import EXIT_CODES
from tfci.release.matrix import MatrixOptions, run_matrix
from tfci.run.worker import Worker
from tfci.session import Session
from tfci.util.codec import narrowed


class Options(CellOptions, JunitOption, EnvOptions):
    name: str = positional("MATRIX", "a matrix of ci/jobs.yaml")
    jobs: int = option(
        "N",
        "run N cells at a time; a cell is one job in one configuration",
        "-j",
        type=values.count,
        default=1,
    )
    shard: tuple[int, int] | None = option(
        "I/N", "only the I-th of N parts; never publishes", type=values.shard
    )
    runner: list[str] = repeated(
        "LABELS", "only the cells that ask for these runners; `default` is for those that name none"
    )
    since: str | None = option(
        "REV",
        "only the jobs whose `paths` have changed since, and those that they need or that need "
        "them; never publishes",
    )
    fail_fast: bool = switch("stop all cells once a required one has not passed")
    resume: bool = switch("keep the cells that have passed with the same inputs")
    dry_run: bool = switch("list the cells and run nothing")
    logs: bool = switch("print the steps' output as it comes")
    no_publish: bool = switch(
        "only keep the runs in the staging folder, for a later `tfci publish`"
    )
    partial: bool = switch("publish the chosen cells as the whole release")
    on: list[str] = repeated(
        "[LABEL=]WORKER",
        f"run the cells there, or only those that ask for that runner; WORKER is {WORKER}",
    )
    envs: list[str] = repeated(None, "more envs for every job of the matrix", "-e")


def execute(options: Options, session: Session, console: Console) -> int:
    wanted = narrowed(options, MatrixOptions)
    with ExitStack() as stack:
        workers = _workers(options, session, stack)
        view = MatrixView(console, options.junit, logs=options.logs)
        result = run_matrix(session, wanted, view, workers)
    document = _document(result.plan)
    if result.status is None:
        print_table(console.out, result.plan.results.values())
        console.json(document | {"plans": list(result.plan.plans.values())})
        return 0
    if result.publication:
        print_publication(console, result.publication)
    if error := result.error:
        console.problem(error.message, error.hint)
        document |= console.error_document(error.message, error.hint)
    console.json(document | {"status": result.status, "published": result.publication})
    return error.exit_code if error else EXIT_CODES[result.status]


def _workers(options: Options, session: Session, stack: ExitStack) -> dict[str | None, Worker]:
    """By label. Each is reached once, and before any cell runs."""
    if not options.on:
        return {}
    from tfci.workers.config import workers_by_label
    from tfci.workers.reach import reached

    chosen = workers_by_label(options.on)
    workers = {}
    for each in dict.fromkeys(chosen.values()):
        workers[each] = stack.enter_context(reached(each, session, dry_run=options.dry_run))
        if not options.dry_run:
            workers[each].connection.open()
    return {label: workers[each] for label, each in chosen.items()}


def _document(plan: MatrixPlan) -> dict[str, object]:
    cells = [
        {"name": name, **asdict(each.cell), "status": each.status, "note": each.note}
        | {"worker": (worker := plan.worker_for(each.cell)) and worker.name}
        | {"run": each.record and each.record.id, "reused": each.reused, "left_out": each.left_out}
        for name, each in plan.results.items()
    ]
    return {
        "matrix": plan.matrix.name,
        "date": plan.matrix.day.isoformat(),
        "version": plan.matrix.release and plan.matrix.release.version,
        "cells": cells,
        "runs": [each.record for each in plan.results.values() if each.record],
    }
