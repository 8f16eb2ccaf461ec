"""Planning and running one job of the selected envs, after the jobs that it needs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tfci.cli import index_page
from tfci.cli.invocation import Invocation
from tfci.cli.views import runs
from tfci.config import settings
from tfci.config.jobs import Job
from tfci.config.release import is_staged
from tfci.jobs import planner
from tfci.model.plan import NeededArtifact, Plan
from tfci.model.record import Record
from tfci.run.checkout import current_status, in_checkout
from tfci.run.inputs import input_of
from tfci.store.runs import RunFolder
from tfci.util import clock
from tfci.util.errors import UsageError

if TYPE_CHECKING:
    from tfci.jobs.staging import Staging


class NeededJobDidNotPass(Exception):
    def __init__(self, record: Record) -> None:
        self.record = record


def _runner() -> Callable[..., tuple[Record, RunFolder]]:
    """It is imported while bash evaluates the envs."""
    from tfci.run.runner import run_plan

    return run_plan


class SingleJob:
    def __init__(self, invocation: Invocation, job: Job, *, stages: bool) -> None:
        self._invocation = invocation
        workspace, options = invocation.workspace, invocation.options
        self.job = job
        selection = planner.selection_for(job, invocation.selection, workspace)
        self._config = invocation.compose(selection, meanwhile=lambda: (_runner(), invocation.site))
        self._output = planner.check_output_folder(workspace, self._config)
        self._staging: Staging | None = None
        self._day, self._respin = options.date or clock.today(), 0
        if settings.RELEASE_CHANNEL.text(self._config.values) or options.respin:
            self._join_the_release(stages)
        elif options.staging:
            raise UsageError(
                "--staging is for a release, and this run is not part of one",
                "add the env nightly_upload or versions_upload.",
            )
        if job.needs or self._staging:
            invocation.store.hold()
        self.plan = self._plan(job)
        self._finished = dict(map(self._given, options.input))

    def _join_the_release(self, stages: bool) -> None:
        from tfci.jobs.matrix_run import settle

        invocation = self._invocation
        source = current_status(invocation.site)
        stages = stages and is_staged(self._config)
        staging, self._day, self._respin = settle(
            invocation.site, self._config, source, invocation.edition(claim=stages)
        )
        self._staging = staging if stages else None

    def _plan(self, job: Job) -> Plan:
        workspace = self._invocation.workspace
        return planner.make_plan(workspace, job, self._config, self._day, self._respin)

    def _given(self, wanted: str) -> tuple[str, tuple[Record, RunFolder]]:
        original, record = self._invocation.recorded(wanted)
        if record.job not in self.job.needs:
            raise UsageError(
                f"--input: run {record.id} is of '{record.job}', which is not needed",
                f"'{self.job.name}' needs {', '.join(self.job.needs) or 'no job'}.",
            )
        folder = original.folder
        is_whole = folder and all((folder.artifacts / a.name).is_file() for a in record.artifacts)
        if record.status != "passed" or not folder or not is_whole:
            raise UsageError(
                f"--input: run {record.id} did not pass, or its artifacts are not here",
                "give a run of this checkout, or a bundle from `tfci export --artifacts`.",
            )
        return record.job, (record, folder)

    def inputs(self, needs: Sequence[str]) -> dict[NeededArtifact, Path]:
        """Runs those jobs that no --input stands for."""
        inputs: dict[NeededArtifact, Path] = {}
        for name in needs:
            if name not in self._finished:
                workspace = self._invocation.workspace
                job = planner.job_named(workspace, name)
                self._invocation.console.notice(
                    f"'{self.job.name}' needs '{name}', which runs first."
                )
                self._finished[name] = self.run(self._plan(job), job.needs)
            record, folder = self._finished[name]
            if record.status != "passed":
                raise NeededJobDidNotPass(record)
            inputs |= {input_of(record, a): folder.artifacts / a.name for a in record.artifacts}
        return inputs

    def run(
        self, plan: Plan, needs: Sequence[str], *, shell: bool = False
    ) -> tuple[Record, RunFolder]:
        invocation, console = self._invocation, self._invocation.console
        with in_checkout(plan, replace(invocation.site, inputs=self.inputs(needs))) as (
            whole,
            site,
        ):
            for warning in whole.warnings:
                console.warning(warning)
            record, folder = _runner()(whole, site, invocation.reporter, shell_on_failure=shell)
        if record.error is None or record.steps[0].started:
            runs.print_outcome(console.out, record, folder.path)
        try:
            index_page.write_if_enabled(console, record, folder, self._output)
            if self._staging and record.steps[0].started and record.status != "interrupted":
                self._stage(self._staging, record, folder)
        finally:
            runs.print_ending(console, record)
        return record, folder

    def _stage(self, staging: "Staging", record: Record, folder: RunFolder) -> None:
        from tfci.jobs.fitness import fault_of

        console, place = self._invocation.console, staging.stage(record, folder).place
        if record.status != "passed":
            return
        if fault := fault_of(record):
            console.warning(f"this run cannot be published: {fault}.")
        else:
            console.notice(f"staged in {place}. `tfci publish` publishes the release.")
