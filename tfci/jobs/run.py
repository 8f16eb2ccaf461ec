"""The one operation that plans and runs a job, after the jobs that it needs."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import asdict, replace

from tfci.config.matrix import Cell
from tfci.jobs.plan import plan_job, snapshot_for
from tfci.jobs.request import JobRequest, request_job
from tfci.model.plan import NeededArtifact, Plan
from tfci.model.record import Artifact, Record
from tfci.run.runner import RunOptions, run_plan
from tfci.session import Session
from tfci.store.runs import Run
from tfci.util.errors import InfrastructureError, TfciError, as_tfci_error
from tfci.worktree import Worktree

if TYPE_CHECKING:  # only a release or a matrix needs it
    from tfci.jobs.staging import Staging


class Pipeline(Struct, frozen=True, kw_only=True):
    """How a job and those that it needs are run."""

    options: RunOptions = RunOptions()
    # By job, and then by cell. A needed job that is not here runs, and is added.
    finished: dict[str, dict[str, Run]] = {}
    adapt: Callable[[Plan], Plan] = lambda plan: plan
    ended: Callable[[Run], None] = lambda run: None


class NeededJobDidNotPass(Exception):
    def __init__(self, run: Run) -> None:
        self.run = run


def run_job(session: Session, worktree: Worktree, request: JobRequest, pipeline: Pipeline) -> Run:
    """Raises NeededJobDidNotPass."""
    with planned(session, worktree, request, pipeline) as (plan, ready):
        run = run_plan(pipeline.adapt(plan), session, ready, for_staging(pipeline.options, request))
    try:
        run = staged(run, request.staging, session)
    finally:
        pipeline.ended(run)
    return run


def for_staging(options: RunOptions, request: JobRequest) -> RunOptions:
    if (staging := request.staging) is None:
        return options
    return replace(options, before_the_steps=staging.begin, staged_in=staging.top.address)


def staged(run: Run, staging: "Staging | None", session: Session) -> Run:
    """A worker's run is staged once it has been fetched."""
    if staging is None or run.folder.unfetched.exists():
        return run
    try:
        return staging.stage(run, session.repository)
    except (TfciError, OSError) as raised:
        if run.record.status == "passed":
            raise
        # Its own result says more, and no earlier pass can be published in its place.
        session.reporter.warning(
            f"run {run.record.id} is not staged: {as_tfci_error(raised).message}."
        )
        return run


@contextmanager
def planned(
    session: Session, worktree: Worktree, request: JobRequest, pipeline: Pipeline
) -> Iterator[tuple[Plan, Worktree]]:
    """Runs the needed jobs, and gives the job's Plan with the Worktree that it is of."""
    if request.job.needs or request.staging:
        session.store.hold()
    if not pipeline.finished.keys() >= {*request.job.needs}:
        plan_job(session, snapshot_for(session, worktree, request), request)  # to fail early
    needed = [_passed_runs(n, session, worktree, request, pipeline) for n in request.job.needs]
    with tempfile.TemporaryDirectory() as scratch:
        files = needed_files(
            (
                (run, cell if len(runs) > 1 else None)
                for runs in needed
                for cell, run in runs.items()
            ),
            Path(scratch),
        )
        worktree = snapshot_for(session, worktree.but(needed=files), request)
        plan = plan_job(session, worktree, request)
        if request.staging and plan.source.commit != request.staging.commit:
            raise InfrastructureError(
                f"HEAD has moved to {plan.source.headline} since this command began",
                "run it again. With `isolate: true`, a matrix does not depend on the checkout.",
            )
        for warning in () if worktree.is_private else plan.warnings:
            session.reporter.warning(warning)
        yield plan, worktree


def _passed_runs(
    name: str, session: Session, worktree: Worktree, request: JobRequest, pipeline: Pipeline
) -> dict[str, Run]:
    if name not in pipeline.finished:
        session.reporter.notice(f"'{request.job.name}' needs '{name}', which runs first.")
        job, options = worktree.jobs.jobs[name], request.options
        needed = request_job(session, worktree, job, options, request.day, request.respin)
        needed = replace(needed, staging=request.staging)
        without_a_shell = replace(
            pipeline, options=replace(pipeline.options, shell_on_failure=False)
        )
        pipeline.finished[name] = {name: run_job(session, worktree, needed, without_a_shell)}
    for run in pipeline.finished[name].values():
        if run.record.status != "passed":
            raise NeededJobDidNotPass(run)
    return pipeline.finished[name]


def needed_files(
    runs: Iterable[tuple[Run, str | None]], scratch: Path
) -> dict[NeededArtifact, Path]:
    """Each run comes with its cell, if its job has several."""
    return {
        _as_input(run.record, each, cell): run.fetch(each, scratch)
        for run, cell in runs
        for each in run.record.artifacts
    }


def _as_input(record: Record, artifact: Artifact, cell: str | None) -> NeededArtifact:
    return NeededArtifact(job=record.job, run=record.id, cell=cell, **asdict(artifact))


def inputs_from(
    needed: Sequence[Cell], records: Mapping[str, Record | None]
) -> tuple[NeededArtifact, ...]:
    """`needed` has all the cells that one cell needs, and `records` some of their runs."""
    counts = Counter(cell.job for cell in needed)
    return tuple(
        _as_input(record, artifact, cell.name if counts[cell.job] > 1 else None)
        for cell in needed
        if (record := records.get(cell.name))
        for artifact in record.artifacts
    )
