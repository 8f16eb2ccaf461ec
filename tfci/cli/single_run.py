"""What `run` and `verify` have in common: the runs given with --input, and showing each run."""

from collections.abc import Iterator

from tfci.cli import index_page
from tfci.cli.console import Console
from tfci.cli.views.runs import print_ending, print_outcome
from tfci.jobs.request import JobRequest
from tfci.jobs.run import Pipeline
from tfci.jobs.single import pipeline_for
from tfci.model.record import Record
from tfci.session import Session
from tfci.store.runs import Run, RunFolder


def shown_pipeline(
    session: Session,
    console: Console,
    request: JobRequest,
    inputs: list[str],
    *,
    shell: bool = False,
) -> Pipeline:
    def given() -> Iterator[tuple[Record, RunFolder | None]]:
        for wanted in inputs:
            from tfci.replay.locate import Locator

            original, record = Locator(session).recorded(wanted)
            yield record, original.folder

    def show(run: Run) -> None:
        if run.record.error is None or run.record.steps[0].started:
            print_outcome(console.out, run.record, run.folder.path)
        if pipeline.options.output:
            index_page.write_if_enabled(console, run, pipeline.options.output)
        if request.staging and run.record.status == "passed":
            _tell_of_staging(console, run)
        print_ending(console, run.record)

    pipeline = pipeline_for(session, request, given(), show, shell_on_failure=shell)
    return pipeline


def _tell_of_staging(console: Console, run: Run) -> None:
    from tfci.jobs.fitness import fault_of
    from tfci.jobs.staging import StagedRun

    if fault := fault_of(run.record):
        console.warning(f"this run cannot be published: {fault}.")
    elif isinstance(run, StagedRun):
        console.notice(f"the run is staged in {run.place}, where it waits for `tfci publish`.")
