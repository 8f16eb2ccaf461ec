"""`tfci matrix`: running the chosen cells, and publishing them if they complete a release."""

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from tfci.config import settings
from tfci.config.jobs import cells_of
from tfci.config.release import is_staged
from tfci.jobs import selection
from tfci.jobs.check import likely_faults
from tfci.jobs.fitness import is_same_code
from tfci.jobs.matrix_run import MatrixRun
from tfci.jobs.request import ReleaseOptions
from tfci.jobs.results import overall
from tfci.jobs.resume import MatrixPlan
from tfci.jobs.scheduler import Concurrency, MatrixWatcher, Scheduler
from tfci.jobs.since import cells_left_out
from tfci.model.phrases import first_few
from tfci.model.record import Status
from tfci.release import contents
from tfci.run.worker import Worker
from tfci.session import Session
from tfci.util import files
from tfci.util.errors import TfciError, UsageError, as_tfci_error

if TYPE_CHECKING:  # it loads twine
    from tfci.release.publish import Publication, Publisher


class MatrixOptions(Struct, frozen=True, kw_only=True):
    name: str
    selection: str | None  # more envs
    only: list[str]
    runner: list[str]
    shard: tuple[int, int] | None
    of_the_release: ReleaseOptions
    jobs: int
    fail_fast: bool
    resume: bool
    dry_run: bool
    no_publish: bool
    partial: bool
    since: str | None


class MatrixResult(Struct, frozen=True):
    plan: MatrixPlan
    status: Status | None = None  # None after a dry run
    publication: "Publication | None" = None
    error: TfciError | None = None  # from publishing


def run_matrix(
    session: Session,
    options: MatrixOptions,
    watcher: MatrixWatcher,
    workers: Mapping[str | None, Worker],
) -> MatrixResult:
    if options.partial and (options.shard or options.no_publish or options.since):
        raise UsageError(
            "--partial publishes, and --shard, --since and --no-publish do not", "drop one."
        )
    runners = [label for text in options.runner for label in text.split(",")]
    cells = cells_of(session.checkout.jobs, options.name)
    selection.for_runners(cells, [*filter(None, workers)], "--on")
    chosen = selection.for_runners(selection.only(cells, options.only), runners)
    chosen = selection.shard(chosen, *options.shard) if options.shard else chosen
    matrix = MatrixRun(
        session, options.name, options.selection, options.of_the_release, claim=not options.dry_run
    )
    unconcerned = cells_left_out(matrix, options.since) if options.since else {}
    left_out = {cell.name: unconcerned[cell.name] for cell in chosen if cell.name in unconcerned}
    chosen = [cell for cell in chosen if cell.name not in left_out]
    requests = matrix.requests_for(chosen)
    with matrix.snapshot(requests.values(), dry_run=options.dry_run) as worktree:
        plan = MatrixPlan(
            matrix, worktree, requests, chosen, runners, resume=options.resume, workers=workers
        )
        plan.leave_out(left_out)
        publisher = _publisher(matrix, options)  # first, so that a mistake wastes no build
        if publisher and not options.partial:
            matrix.requests_for(cells)  # publishing needs them, as the checkout is now
        watcher.planned(plan)
        _warn(plan, options)
        if options.dry_run:
            return MatrixResult(plan)
        session.store.hold()
        files.make_ignored(matrix.output.parent)
        concurrency = Concurrency(jobs=options.jobs, fail_fast=options.fail_fast)
        interrupted = Scheduler(plan, concurrency, watcher).run()
    _warn_of_other_code(plan)
    status: Status = "interrupted" if interrupted else overall(plan.results.values())
    watcher.ended(status)
    if publisher and status != "passed":
        session.reporter.notice(
            "nothing is published. --resume runs only the cells that have not passed."
        )
    elif publisher and matrix.release:
        try:
            found = contents.of_matrix(matrix, matrix.release, chosen if options.partial else cells)
            if found.lacking and not options.partial and (options.only or runners):
                session.reporter.notice(
                    f"nothing is published: {len(found.lacking)} other required cell(s) have yet "
                    "to pass. --resume --partial publishes the chosen cells as the whole release."
                )
                return MatrixResult(plan, status)
            found.refuse_if_lacking(f"run `tfci matrix {shlex.quote(options.name)} --resume`.")
            return MatrixResult(plan, status, publisher.publish(found))
        except (TfciError, OSError) as raised:
            error = as_tfci_error(raised)
            return MatrixResult(plan, "failed" if error.exit_code == 1 else "error", error=error)
    return MatrixResult(plan, status)


def _publisher(matrix: MatrixRun, options: MatrixOptions) -> "Publisher | None":
    """None if this command only stages."""
    switches = (
        each.text(matrix.config.values) for each in (settings.FINAL_ENABLE, settings.INDEX_ENABLE)
    )
    is_on = is_staged(matrix.config) and not {"1", "auto"}.isdisjoint(switches)
    if not (matrix.release and is_on) or options.no_publish or options.shard or options.dry_run:
        return None
    if options.since:
        matrix.session.reporter.notice("--since publishes nothing: a release needs all its cells.")
        return None
    from tfci.release.publish import Publisher

    publisher = Publisher(matrix.session, matrix.config, matrix.release)
    publisher.refuse_if_taken(matrix.staging.commit)
    return publisher


def _warn(plan: MatrixPlan, options: MatrixOptions) -> None:
    matrix, warnings = plan.matrix, []
    for cell in (each.cell for each in plan.results.values() if each.status == "waiting"):
        faults = likely_faults(plan.requests[cell.name], plan.worktree.project.root)
        warnings += [*plan.plans[cell.name].warnings, *(f"{message}." for message, _ in faults)]
    if options.shard and matrix.release and matrix.staging.output_folder:
        warnings.append(
            f"this shard keeps its finished runs in {matrix.staging.top}, where the other shards "
            "cannot see them. Give all shards the same --staging. Or give them the same --date, "
            "and merge their folders afterwards."
        )
    for warning in dict.fromkeys(warnings):
        matrix.session.reporter.warning(warning)


def _warn_of_other_code(plan: MatrixPlan) -> None:
    records = {name: each.record for name, each in plan.results.items() if each.record}
    if names := [n for n, r in records.items() if not is_same_code(r.source, plan.worktree.source)]:
        plan.matrix.session.reporter.warning(
            f"the source changed during the matrix, so {first_few(names)} ran on other code than "
            "it started with. With `isolate: true`, all cells get one snapshot."
        )
