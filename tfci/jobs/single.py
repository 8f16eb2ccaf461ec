"""One job in the user's checkout: as a run, or a series of runs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from tfci.config.jobs import Job
from tfci.jobs.output_folder import output_folder
from tfci.jobs.request import JobRequest
from tfci.jobs.results import cell_of
from tfci.jobs.run import NeededJobDidNotPass, Pipeline, run_job
from tfci.model.record import Record
from tfci.run.runner import RunOptions
from tfci.session import Session
from tfci.store.runs import Run, RunFolder
from tfci.util.errors import UsageError


def pipeline_for(
    session: Session,
    request: JobRequest,
    given: Iterable[tuple[Record, RunFolder | None]],
    ended: Callable[[Run], None],
    *,
    shell_on_failure: bool = False,
) -> Pipeline:
    """The `given` runs stand for jobs that it needs."""
    output = output_folder(session.checkout, request.config)
    options = RunOptions(output=output, shell_on_failure=shell_on_failure)
    finished: dict[str, dict[str, Run]] = {}
    for record, folder in given:
        run, cell = _as_needed(request.job, record, folder), cell_of(record).name
        if (
            other := finished.setdefault(record.job, {}).setdefault(cell, run)
        ).record.id != record.id:
            raise UsageError(
                f"--input: the runs {other.record.id} and {record.id} are both of {cell}",
                "give one.",
            )
    for warning in _fewer_cells(request.job, finished, session) if request.job.needs else ():
        session.reporter.warning(warning)
    return Pipeline(options=options, finished=finished, ended=ended)


def _fewer_cells(job: Job, given: dict[str, dict[str, Run]], session: Session) -> Iterator[str]:
    for name, matrix in session.checkout.jobs.matrices.items():
        cells = {cell.name: cell for cell in matrix.cells()} if matrix.per else {}
        needs = next((cell.needs for cell in cells.values() if cell.job == job.name), ())
        for needed, count in Counter(cells[each].job for each in needs).items():
            if count > (here := len(given.get(needed, ())) or 1):
                yield (
                    f"'{job.name}' gets the files of {count} cells of '{needed}' in matrix "
                    f"'{name}', and of {here} here. "
                    f"`tfci matrix {name} --only {job.name}` runs them all."
                )


def _as_needed(job: Job, record: Record, folder: RunFolder | None) -> Run:
    if record.job not in job.needs:
        raise UsageError(
            f"--input: run {record.id} is of '{record.job}', which is not needed",
            f"'{job.name}' needs {', '.join(job.needs) or 'no job'}.",
        )
    is_whole = folder and all((folder.artifacts / a.name).is_file() for a in record.artifacts)
    if record.status != "passed" or not folder or not is_whole:
        raise UsageError(
            f"--input: run {record.id} did not pass, or its artifacts are not here",
            "give a run of this checkout, or a bundle from `tfci export --artifacts`.",
        )
    return Run(record, folder)


def run_series(
    session: Session, request: JobRequest, pipeline: Pipeline, repeat: int | None
) -> Iterator[Run]:
    """It stops at a run that neither passes nor fails, and at a needed job that does not pass."""
    request = replace(request, repeated=bool(repeat))
    for number in range(1, (repeat or 1) + 1):
        if repeat:
            session.reporter.notice(f"run {number} of {repeat}.")
        try:
            run = run_job(session, session.checkout, request, pipeline)
        except NeededJobDidNotPass as needed:
            yield needed.run
            return
        yield run
        if run.record.status not in ("passed", "failed"):
            return
