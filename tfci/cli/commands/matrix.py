"""tfci matrix"""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import asdict

from tfci.cli import index_page
from tfci.cli.console import status_span
from tfci.cli.invocation import Invocation
from tfci.cli.publishing import publish_matrix, publisher_of_matrix
from tfci.cli.reports import write_reports
from tfci.cli.views import matrices, runs
from tfci.config.matrix import file_name
from tfci.config.shell_code import shell_code, uses_bazels_links
from tfci.jobs import selection
from tfci.jobs.check import likely_faults
from tfci.jobs.matrix_run import MatrixRun, cells_of
from tfci.jobs.planner import check_output_folder
from tfci.jobs.results import CellResult, overall
from tfci.jobs.resume import agenda
from tfci.jobs.scheduler import Concurrency, Scheduler
from tfci.model.record import EXIT_CODES, Status
from tfci.run.checkout import current_source
from tfci.util import files
from tfci.util.errors import UsageError


def execute(invocation: Invocation) -> int:
    console, options, site = invocation.console, invocation.options, invocation.site
    if options.partial and (options.shard or options.no_publish):
        raise UsageError("--partial publishes, and --shard and --no-publish do not", "drop one.")
    cells = cells_of(site.workspace, options.name)
    runners = [label for text in options.runner for label in text.split(",")]
    chosen = selection.for_runners(selection.only(cells, options.only), runners)
    chosen = selection.shard(chosen, *options.shard) if options.shard else chosen
    edition = invocation.edition(claim=not options.dry_run)
    matrix_run = MatrixRun(
        site, current_source(site), cells, invocation.compose, edition, options.envs or ()
    )
    results = agenda(matrix_run, chosen, runners, resume=options.resume)
    publisher = publisher_of_matrix(invocation, matrix_run)
    _introduce(invocation, matrix_run, results)
    if options.dry_run:
        matrices.print_table(console.out, results.values())
        plans = [matrix_run.task(each.cell).plan for each in results.values()]
        console.json(_document(options.name, matrix_run, results) | {"plans": plans})
        return 0

    site.store.hold()
    output = files.make_ignored(check_output_folder(site.workspace, matrix_run.config))
    output /= file_name(options.name, ())
    view = matrices.MatrixView(console, results, logs=options.logs)
    concurrency = Concurrency(
        jobs=options.jobs,
        fail_fast=options.fail_fast,
        alone=_alone(invocation, matrix_run, results),
    )
    with view.shown():
        interrupted = Scheduler(matrix_run, results, output, concurrency, view).run()
    status: Status = "interrupted" if interrupted else overall(results.values())
    for name, each in results.items():
        if each.record and each.folder and not each.reused:
            index_page.write_if_enabled(console, each.record, each.folder, output / name)

    matrices.print_troubles(console, results.values())
    runs.heading(console.out, "Cells")
    matrices.print_table(console.out, results.values())
    console.out.line()
    console.out.line(status_span(status), f": {options.name}, {matrices.tally(results.values())}")
    junit = Path(options.junit or output / "junit.xml")
    write_reports(console, options.name, status, list(results.values()), junit)

    document = _document(options.name, matrix_run, results) | {"status": status, "published": None}
    exit_code = EXIT_CODES[status]
    if publisher and status != "passed":
        console.notice("nothing is published. --resume runs only the cells that have not passed.")
    elif publisher:
        exit_code = publish_matrix(
            invocation, matrix_run, publisher, chosen if options.partial else cells, document
        )
    console.json(document)
    return exit_code


def _introduce(
    invocation: Invocation, matrix_run: MatrixRun, results: Mapping[str, CellResult]
) -> None:
    console, options = invocation.console, invocation.options
    version = (
        f", {matrix_run.release.channel} {matrix_run.release.version}" if matrix_run.release else ""
    )
    console.out.line(("tfci: ", "bold"), f"matrix {options.name}, {len(results)} cell(s){version}")
    warnings = []
    for task in (
        matrix_run.task(each.cell) for each in results.values() if each.status == "waiting"
    ):
        faults = likely_faults(task.plan.steps, task.config, matrix_run.site.workspace.project.root)
        warnings += [*task.plan.warnings, *(f"{message}." for message, _ in faults)]
    if options.shard and matrix_run.release and matrix_run.staging.output_folder:
        warnings.append(
            f"this shard is staged in {matrix_run.staging.top}, where no other sees it. "
            "Give all shards one --staging; or one --date, and copy their folders together."
        )
    for warning in dict.fromkeys(warnings):
        console.warning(warning)


def _alone(
    invocation: Invocation, matrix_run: MatrixRun, results: Mapping[str, CellResult]
) -> set[str]:
    workspace = matrix_run.site.workspace
    jobs = {each.cell.job for each in results.values()} if invocation.options.jobs > 1 else set()
    code = {job: shell_code(workspace.jobs.jobs[job].steps, workspace.project.root) for job in jobs}
    sharing = sorted(job for job in jobs if uses_bazels_links(code[job]))
    for job in sharing:
        invocation.console.notice(
            f"the cells of '{job}' run one at a time, because it reads a link such as bazel-bin/, "
            "which all cells share. With `$(bazel info bazel-bin)` they can run together."
        )
    return {name for name, each in results.items() if each.cell.job in sharing}


def _document(
    name: str, matrix_run: MatrixRun, results: Mapping[str, CellResult]
) -> dict[str, object]:
    cells = [
        {"name": cell_name, **asdict(each.cell), "status": each.status, "note": each.note}
        | {"run": each.record and each.record.id, "reused": each.reused}
        for cell_name, each in results.items()
    ]
    return {
        "matrix": name,
        "date": matrix_run.day.isoformat(),
        "version": matrix_run.release and matrix_run.release.version,
        "cells": cells,
        "runs": [each.record for each in results.values() if each.record],
    }
