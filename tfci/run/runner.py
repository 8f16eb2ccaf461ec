"""The one runner: a Plan in, a Record out, saved as the run goes."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import tfci
from tfci.config import settings
from tfci.model import files
from tfci.model.errors import InfrastructureError, TfciError, UsageError, from_os_error
from tfci.model.plan import STEP_UMASK, Plan
from tfci.model.record import Actions, Artifact, Problem, Record, SandboxFacts, StepResult
from tfci.model.reporter import Reporter
from tfci.model.repro_line import repro_line
from tfci.run import bazel_shim, remote, step
from tfci.run.bazel_results import INFRASTRUCTURE_EXIT_CODES, BazelResults
from tfci.run.environment import step_variables
from tfci.run.inputs import copy_inputs, inputs_folder
from tfci.run.local_settings import local_settings
from tfci.run.machine import describe_machine
from tfci.run.request import sandbox_request
from tfci.run.shell import shell_in
from tfci.run.site import Site
from tfci.sandbox.base import Request, Sandbox
from tfci.sandbox.choose import open_sandbox
from tfci.store import logs, outputs
from tfci.store.runs import RunFolder


def run_plan(
    plan: Plan, site: Site, reporter: Reporter, *, shell_on_failure: bool = False
) -> tuple[Record, RunFolder]:
    """Failures and interruptions come back in the Record. Only a UsageError is raised as well."""
    request = sandbox_request(plan, site)
    started = datetime.now(timezone.utc)
    with site.cache.use(), site.store.new_run(started) as folder:
        record = new_record(plan, folder.id, started, request.root)
        return _Run(record, folder, site, request, reporter).to_the_end(shell_on_failure), folder


def new_record(plan: Plan, run_id: str, started: datetime, root: Path) -> Record:
    planned = dict(vars(plan))
    planned["sandbox"] = SandboxFacts(**vars(plan.sandbox))
    planned["steps"] = tuple(StepResult(**vars(each)) for each in plan.steps)
    return Record(
        **planned,
        tfci_version=tfci.__version__,
        id=run_id,
        status="running",
        started=_timestamp(started),
        machine=describe_machine(root),
    )


def _timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Run:
    def __init__(
        self, record: Record, folder: RunFolder, site: Site, request: Request, reporter: Reporter
    ) -> None:
        self._record = record
        self._folder = folder
        self._site = site
        self._request = request
        self._reporter = reporter
        self._secrets = site.workspace.secrets
        self._artifacts: tuple[Artifact, ...] = ()  # under their real names
        self._start = time.monotonic()
        configured = self._secrets.refill(settings.OUTPUT_DIR.text(record.variables))
        # A replay changes no checkout, and its variables may name any folder.
        self._output_folder = None if record.replay else site.output or request.root / configured

    def to_the_end(self, shell_on_failure: bool) -> Record:
        try:
            with self._noting_trouble():
                self._prepare()
                self._run_in(open_sandbox(self._request, self._reporter), shell_on_failure)
            if self._output_folder and self._record.steps[0].started:
                with self._noting_trouble():
                    line = repro_line(self._record)
                    outputs.deliver(self._folder, self._artifacts, self._output_folder, line)
        finally:
            self._save_as_ended()
        return self._record

    @contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self._record = self._record.ended("interrupted")
        except OSError as error:
            self._fail(from_os_error(error))
        except TfciError as error:
            self._fail(error)
            if isinstance(error, UsageError):
                raise

    def _save_as_ended(self) -> None:
        if self._record.seconds is None:
            self._update(seconds=round(time.monotonic() - self._start, 3))
        self._folder.save(self._record)

    def _prepare(self) -> None:
        self._folder.log.touch()
        self._folder.save(self._record)
        if self._output_folder:
            files.make_ignored(self._output_folder)
        for warning in self._site.keep_source(self._record.source, self._folder):
            self._warn(warning)
        copy_inputs(self._record.inputs, self._site.inputs, self._folder.inputs)
        if settings.GPU_ENABLE.is_on(self._record.variables) and not self._record.machine.gpus:
            raise InfrastructureError(
                f"{settings.GPU_ENABLE.name} is 1, but this machine has no NVIDIA GPU or no driver",
                f"check `nvidia-smi`, or set {settings.GPU_ENABLE.name}=auto to go on without one.",
            )

    def _run_in(self, sandbox: Sandbox, shell_on_failure: bool) -> None:
        keep_warm = outputs_are_kept = False
        try:
            self._update(sandbox=sandbox.facts)
            self._reporter.run_started(self._record)
            failed = self._run_steps(sandbox)
            self._record = self._record.ended("failed" if failed else "passed")
            if failed and shell_on_failure:
                # First, so that nothing done in the shell gets into the record.
                self._keep_outputs(sandbox)
                outputs_are_kept = True
                self._offer_shell(sandbox, failed)
            # Bazel's server keeps the variables of the step that started it.
            keep_warm = self._request.idle_seconds > 0 and not any(
                each.limit_hit or (each.secrets and each.started) for each in self._record.steps
            )
        finally:
            try:
                sandbox.end_processes(keep_warm=keep_warm)
                if not outputs_are_kept:
                    self._keep_outputs(sandbox)
                files.remove(sandbox.slot.work if self._request.cold else sandbox.slot.output)
            finally:
                sandbox.slot.release()

    def _run_steps(self, sandbox: Sandbox) -> StepResult | None:
        """Returns the one that failed."""
        bazel_shim.install_shim(
            sandbox, self._request, self._record.replay, repro_line(self._record)
        )
        copy_inputs(self._record.inputs, self._site.inputs, inputs_folder(sandbox))
        readable = (sandbox.slot.work, self._request.checkout)
        events = bazel_shim.events_folder(sandbox)
        with closing(BazelResults(events, readable, self._folder, self._secrets)) as bazel:
            indexes = range(len(self._record.steps))
            failed = next((i for i in indexes if not self._run_step(i, sandbox, bazel)), None)
        if bazel.calls:
            names = local_settings(bazel.rc_files, self._record, self._site, sandbox)
            self._update(local_settings=tuple(map(self._secrets.mask, names)))
        if fallback := remote.fallback_warning(self._record):
            self._warn(fallback)
        return None if failed is None else self._record.steps[failed]

    def _offer_shell(self, sandbox: Sandbox, failed: StepResult) -> None:
        self._save_as_ended()
        # However the shell ends, the run has its result.
        with suppress(KeyboardInterrupt):
            try:
                shell_in(sandbox, self._record, failed, self._site, self._reporter)
            except InfrastructureError as error:
                self._reporter.warning(f"{error.message}: {error.hint}")

    def _run_step(self, index: int, sandbox: Sandbox, bazel: BazelResults) -> bool:
        start, calls_before = time.monotonic(), len(bazel.calls)
        self._update_step(index, status="running", started=_timestamp(datetime.now(timezone.utc)))
        self._folder.save(self._record)
        current, log_start = self._record.steps[index], self._folder.log.stat().st_size
        try:
            exit_code = self._execute(current, sandbox, bazel)
        finally:
            bazel.collect(current.name)
            self._update_step(index, seconds=round(time.monotonic() - start, 3))
            self._update(
                bazel_calls=tuple(bazel.calls),
                actions=Actions.of(bazel.calls),
                tests=tuple(bazel.tests),
                build_errors=tuple(bazel.build_errors),
            )
        self._update_step(index, exit_code=exit_code)
        if exit_code != 0:
            end = logs.read_end(self._folder.log, logs.TAIL_BYTES, log_start)
            self._update_step(index, tail=logs.tail(end))
        if exit_code is None:
            self._update_step(index, limit_hit="time")
        elif exit_code and sandbox.ran_out_of_memory():
            self._update_step(index, limit_hit="memory")
        elif exit_code and len(bazel.calls) > calls_before:
            # Without a last event, the step's own code is the best sign of Bazel's.
            last = bazel.calls[-1].exit_code
            if (code := exit_code if last is None else last) in INFRASTRUCTURE_EXIT_CODES:
                raise InfrastructureError(
                    f"Bazel exited with {code} in step '{current.name}': "
                    "a download, a cache or the machine failed",
                    "the log has Bazel's own message. Run again once that is fixed.",
                )
        self._update_step(index, status="passed" if exit_code == 0 else "failed")
        return exit_code == 0

    def _execute(self, current: StepResult, sandbox: Sandbox, bazel: BazelResults) -> int | None:
        shims = bazel_shim.shims_folder(sandbox)
        variables = step_variables(self._record, current, self._site.workspace, sandbox, shims)
        mask = self._secrets.stream()
        with self._reporter.step(current) as show, self._folder.log.open("ab") as log:

            def on_tick(chunk: bytes, last: bool = False) -> None:
                if (chunk or last) and (masked := mask.feed(chunk, last=last)):
                    log.write(masked)
                    log.flush()
                    show(masked)
                bazel.serve_waiting_shim(current.name)

            command, replay = self._secrets.refill(current.run), self._record.replay
            if replay and replay.umask != STEP_UMASK:
                command = f"umask {replay.umask:03o}; {command}"
            process = sandbox.start(command, variables)
            try:
                return step.follow(process, current.timeout, on_tick)
            finally:
                on_tick(b"", last=True)

    def _keep_outputs(self, sandbox: Sandbox) -> None:
        globs = self._record.artifact_globs
        artifacts = outputs.collect_artifacts(sandbox.slot.output, globs, self._folder, self._warn)
        self._artifacts, mask = artifacts, self._secrets.mask
        self._update(artifacts=tuple(replace(each, name=mask(each.name)) for each in artifacts))
        if self._record.status == "passed":
            self._update(unmatched_globs=tuple(outputs.unmatched_globs(sandbox.slot.output, globs)))
            for glob in self._record.unmatched_globs:
                self._warn(f"nothing in $TFCI_OUTPUT_DIR matches the artifact glob '{glob}'.")

    def _warn(self, text: str) -> None:
        self._update(warnings=(*self._record.warnings, self._secrets.mask(text)))
        self._reporter.warning(text)

    def _fail(self, error: TfciError) -> None:
        problem = Problem(
            message=self._secrets.mask(error.message), hint=self._secrets.mask(error.hint)
        )
        self._record = replace(self._record.ended("error"), error=problem)

    def _update(self, **changes: Any) -> None:
        self._record = replace(self._record, **changes)

    def _update_step(self, index: int, **changes: Any) -> None:
        steps = list(self._record.steps)
        steps[index] = replace(steps[index], **changes)
        self._update(steps=tuple(steps))
