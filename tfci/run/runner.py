"""The one runner: a Plan in, a Record out, saved as the run goes."""

import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from msgspec.structs import replace

from tfci.config import settings
from tfci.integrations.tensorflow.relay import find_programs
from tfci.integrations.tensorflow.scripts import BY_PRODUCTS
from tfci.model.plan import Plan
from tfci.model.record import Artifact, Problem, Record, StepResult
from tfci.model.reporter import Reporter
from tfci.model.repro_line import repro_line
from tfci.run.furnishing import furnished
from tfci.run.inputs import copy_inputs
from tfci.run.request import sandbox_request
from tfci.run.retries import open_with_retries
from tfci.run.shell import shell_in
from tfci.run.site import Site
from tfci.run.steps import run_steps
from tfci.sandbox.base import Sandbox
from tfci.store import outputs
from tfci.store.recorder import Recorder, new_record
from tfci.store.runs import RunFolder
from tfci.util import clock, files
from tfci.util.errors import InfrastructureError, TfciError, UsageError, from_os_error


def run_plan(
    plan: Plan, site: Site, reporter: Reporter, *, shell_on_failure: bool = False
) -> tuple[Record, RunFolder]:
    """Failures and interruptions come back in the Record. Only a UsageError is raised as well."""
    sandbox_request(plan, site)  # it refuses some Plans, and those get no record
    host_programs = find_programs(plan.host_programs, site.workspace.caller)
    started = clock.now()
    with (
        site.cache.use(),
        _placed(plan, site, reporter) as placed,
        site.store.new_run(started) as folder,
    ):
        record = new_record(plan, folder.id, started, site.workspace.project.root)
        run = Recorder(record, folder, site.workspace.secrets, reporter)
        return _Run(run, placed, host_programs).to_the_end(shell_on_failure), folder


def _placed(plan: Plan, site: Site, reporter: Reporter) -> AbstractContextManager[Site]:
    """Upstream's scripts edit tracked files. A replay is in a private clone as it is."""
    is_exposed = plan.upstream and not plan.replay
    return site.copied(_output_name(plan, site), reporter) if is_exposed else nullcontext(site)


def _output_name(plan: Plan, site: Site) -> str:
    return site.workspace.secrets.refill(settings.OUTPUT_DIR.text(plan.variables))


class _Run:
    def __init__(self, run: Recorder, site: Site, host_programs: Mapping[str, str]) -> None:
        self._run = run
        self._site = site
        self._host_programs = host_programs
        self._request = sandbox_request(run.record, site)
        self._kept: tuple[Artifact, ...] = ()  # under their real names
        self._start = time.monotonic()
        configured = site.workspace.project.root / _output_name(run.record, site)
        # A replay changes no checkout, and its variables may name any folder.
        self._output_folder = None if run.record.replay else site.output or configured

    def to_the_end(self, shell_on_failure: bool) -> Record:
        try:
            with self._noting_trouble():
                self._prepare()
                self._run_in(open_with_retries(self._request, self._run), shell_on_failure)
            if self._output_folder and self._run.record.steps[0].started:
                with self._noting_trouble():
                    line = repro_line(self._run.record)
                    outputs.deliver(self._run.folder, self._kept, self._output_folder, line)
        finally:
            self._save_as_ended()
        return self._run.record

    @contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self._run.record = self._run.record.ended("interrupted")
        except OSError as error:
            self._fail(from_os_error(error))
        except TfciError as error:
            self._fail(error)
            if isinstance(error, UsageError):
                raise

    def _save_as_ended(self) -> None:
        if self._run.record.seconds is None:
            self._run.update(seconds=round(time.monotonic() - self._start, 3))
        self._run.save()

    def _prepare(self) -> None:
        self._run.folder.log.touch()
        self._run.save()
        if self._output_folder:
            files.make_ignored(self._output_folder)
        for warning in self._site.keep_source(self._run.record.source, self._run.folder):
            self._run.warn(warning)
        copy_inputs(self._run.record.inputs, self._site.inputs, self._run.folder.inputs)
        if (
            settings.GPU_ENABLE.is_on(self._run.record.variables)
            and not self._run.record.machine.gpus
        ):
            raise InfrastructureError(
                f"{settings.GPU_ENABLE.name} is 1, but this machine has no NVIDIA GPU or no driver",
                f"check `nvidia-smi`, or set {settings.GPU_ENABLE.name}=auto to go on without one.",
            )

    def _run_in(self, sandbox: Sandbox, shell_on_failure: bool) -> None:
        keep_warm = outputs_are_kept = False
        try:
            self._run.update(sandbox=sandbox.facts)
            self._run.reporter.run_started(self._run.record)
            line = repro_line(self._run.record)
            with furnished(sandbox, self._request, self._run.record, self._site, line):
                failed = run_steps(self._run, self._site, sandbox, self._host_programs)
                self._run.record = self._run.record.ended("failed" if failed else "passed")
                if failed and shell_on_failure:
                    # First, so that nothing done in the shell gets into the record.
                    self._keep_outputs(sandbox)
                    outputs_are_kept = True
                    self._offer_shell(sandbox, failed)
            # Bazel's server keeps the variables of the step that started it.
            keep_warm = self._request.idle_seconds > 0 and not any(
                each.limit_hit or (each.secrets and each.started) for each in self._run.record.steps
            )
        finally:
            try:
                sandbox.end_processes(keep_warm=keep_warm)
                if not outputs_are_kept:
                    self._keep_outputs(sandbox)
                files.remove(sandbox.slot.work if self._request.cold else sandbox.slot.output)
            finally:
                sandbox.slot.release()

    def _offer_shell(self, sandbox: Sandbox, failed: StepResult) -> None:
        self._save_as_ended()
        # However the shell ends, the run has its result.
        with suppress(KeyboardInterrupt):
            try:
                shell_in(sandbox, self._run.record, failed, self._site, self._run.reporter)
            except InfrastructureError as error:
                self._run.reporter.warning(f"{error.message}: {error.hint}")

    def _keep_outputs(self, sandbox: Sandbox) -> None:
        record, output, mask = self._run.record, sandbox.slot.output, self._run.secrets.mask
        globs = record.artifact_globs
        of_reports = (*record.report_globs, *(BY_PRODUCTS if record.upstream else ()))
        folder, warn = self._run.folder, self._run.warn
        self._kept = outputs.collect_artifacts(output, (*globs, *of_reports), folder, warn)
        reports = {path for glob in of_reports for path in output.glob(glob)}
        masked = {output / each.name: replace(each, name=mask(each.name)) for each in self._kept}
        self._run.update(
            artifacts=tuple(each for path, each in masked.items() if path not in reports),
            reports=tuple(each for path, each in masked.items() if path in reports),
        )
        if self._run.record.status == "passed":
            self._run.update(unmatched_globs=tuple(outputs.unmatched_globs(output, globs)))
            for glob in self._run.record.unmatched_globs:
                self._run.warn(f"nothing in $TFCI_OUTPUT_DIR matches the artifact glob '{glob}'.")

    def _fail(self, error: TfciError) -> None:
        problem = Problem(
            message=self._run.secrets.mask(error.message), hint=self._run.secrets.mask(error.hint)
        )
        self._run.record = replace(self._run.record.ended("error"), error=problem)
