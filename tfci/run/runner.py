"""The one runner: a Plan in, a Record out, saved as the run goes."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import asdict, replace

import tfci
from tfci.config import settings
from tfci.model import phrases
from tfci.model.masked import masked
from tfci.model.plan import Plan
from tfci.model.record import Problem, Record, SandboxFacts, ServiceResult, StepResult
from tfci.registry import INTEGRATIONS
from tfci.run.extras import extras_in_checkout, left_in_home, tell_of_lent_programs
from tfci.run.identity import secrets_digest
from tfci.run.placement import drift_of, placed
from tfci.run.preparation import keep_inputs, prepare_sandbox
from tfci.run.recipes import repro_line
from tfci.run.retries import open_with_retries
from tfci.run.sandbox_request import sandbox_request
from tfci.run.shell import shell_in
from tfci.run.steps import run_steps
from tfci.run.worker import worker_of
from tfci.sandbox.base import Sandbox, SandboxRequest
from tfci.sandbox.machine import describe_machine
from tfci.sandbox.slurm_gpus import slurm_job
from tfci.session import Session
from tfci.store.delivery import deliver
from tfci.store.outputs import collect_outputs
from tfci.store.recorder import Recorder
from tfci.store.runs import Run, new_run_name
from tfci.util import clock, files
from tfci.util.errors import InfrastructureError, TfciError, UsageError, from_os_error
from tfci.worktree import Worktree


class RunOptions(Struct, frozen=True, kw_only=True):
    output: Path | None = None  # where its log and artifacts are delivered
    keep_warm: bool = True
    shell_on_failure: bool = False
    before_the_steps: Callable[[Run], None] | None = None
    staged_in: str | None = None  # for a worker's run that is fetched later
    name: str | None = None  # of its folder, if that is settled already


def run_plan(plan: Plan, session: Session, worktree: Worktree, options: RunOptions) -> Run:
    """Failures and interruptions come back in the Record. Only a UsageError is raised as well."""
    if worker := worker_of(session):
        return worker.submit(plan, session, worktree, options).wait(lambda: False)
    for integration in INTEGRATIONS:
        integration.check_machine(plan, session)
    started = clock.now()
    with session.cache.use(), placed(plan, session, worktree) as ready:
        request = sandbox_request(plan, session, ready, keep_warm=options.keep_warm)
        with session.store.new_run(options.name or new_run_name(started)) as folder:
            record = new_record(plan, folder.id, started, session, worktree)
            recorder = Recorder(record, folder, session.secrets, session.reporter)
            runner = _Runner(plan, recorder, session, ready, request, options)
            return Run(runner.to_the_end(), folder)


def new_record(
    plan: Plan, run_id: str, started: datetime, session: Session, worktree: Worktree
) -> Record:
    planned = asdict(plan)
    planned["sandbox"] = SandboxFacts(**asdict(plan.sandbox))
    planned["steps"] = tuple(StepResult(**asdict(each)) for each in plan.steps)
    planned["services"] = tuple(ServiceResult(**asdict(each)) for each in plan.services)
    planned["recording"] = plan.recording and replace(plan.recording, answers=())
    return Record(
        **planned,
        tfci_version=tfci.__version__,
        id=run_id,
        status="running",
        started=clock.timestamp(started),
        machine=masked(describe_machine(worktree.project.root), session.secrets),
        secrets_digest=None if plan.replay else secrets_digest(plan, session),
    )


class _Runner(Struct):
    _plan: Plan
    _run: Recorder
    _session: Session
    _worktree: Worktree
    _request: SandboxRequest
    _options: RunOptions
    _kept: dict[str, Path] = {}  # by their real names
    _start: float = field(default_factory=time.monotonic)

    def to_the_end(self) -> Record:
        try:
            with self._noting_trouble():
                self._prepare()
                self._run_in(open_with_retries(self._request, self._run))
            if self._options.output and self._run.record.steps[0].started:
                with self._noting_trouble():
                    line = repro_line(self._run.record)
                    deliver(
                        self._run.folder,
                        self._kept,
                        self._options.output,
                        line,
                        self._session.reporter.notice,
                    )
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
        if self._options.output:
            files.make_ignored(self._options.output)
        keep_inputs(self._run, self._worktree, self._session)
        if self._worktree.copy:  # from here on, the checkout does not matter
            self._note_drift()
        if self._plan.services:
            from tfci.run.services import pin_images

            pin_images(self._run)
        if (
            settings.GPU_ENABLE.is_on(self._run.record.variables)
            and not self._run.record.machine.gpus
        ):
            lack, remedy = "this machine has no NVIDIA GPU or no driver", "check `nvidia-smi`"
            if job := slurm_job():
                lack, remedy = f"Slurm job {job} has no NVIDIA GPU", "ask for one with --gres=gpu:1"
            raise InfrastructureError(
                f"{settings.GPU_ENABLE.name} is 1, but {lack}",
                f"{remedy}, or set {settings.GPU_ENABLE.name}=auto to go on without one.",
            )

    def _run_in(self, sandbox: Sandbox) -> None:
        keep_warm = outputs_are_kept = False
        try:
            self._run.update(sandbox=sandbox.facts)
            self._run.reporter.run_started(self._run.record)
            if self._options.before_the_steps:
                self._options.before_the_steps(Run(self._run.record, self._run.folder))
            line = repro_line(self._run.record)
            with ExitStack() as stack:
                stack.enter_context(
                    prepare_sandbox(sandbox, self._run.record, self._session, self._worktree, line)
                )
                self._note_extras(sandbox)
                failed = self._run_steps(sandbox, stack)
                if failed:
                    tell_of_lent_programs(self._run.record, self._run.reporter)
                if not self._worktree.copy:
                    self._note_drift()
                self._run.record = self._run.record.ended("failed" if failed else "passed")
                if failed and self._options.shell_on_failure:
                    # First, so that nothing done in the shell gets into the record.
                    self._keep_outputs(sandbox)
                    outputs_are_kept = True
                    self._offer_shell(sandbox, failed)
            # A build server keeps the variables of the step that started it.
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

    def _run_steps(self, sandbox: Sandbox, stack: ExitStack) -> StepResult | None:
        """`stack` lasts through a shell after them."""
        setting = self._run, sandbox, self._session, self._worktree
        with ExitStack() as finishing:
            if self._plan.recording:
                from tfci.run.downloads import recording

                finishing.callback(stack.enter_context(recording(self._plan, *setting)))
            if not self._plan.services:
                return run_steps(*setting)
            from tfci.run.services import serving

            finish_services = stack.enter_context(serving(*setting))
            failed = run_steps(*setting)
            finish_services()
            return failed

    def _note_extras(self, sandbox: Sandbox) -> None:
        extras = extras_in_checkout(self._worktree, self._run.record.variables)
        extras = replace(extras, home=left_in_home(sandbox.slot))
        self._run.update(extras=masked(extras, self._run.secrets))

    def _note_drift(self) -> None:
        if not (drift := masked(drift_of(self._worktree), self._run.secrets)):
            return
        self._run.update(changed_during_run=drift)
        if drift.head or drift.edited or self._run.record.release:
            self._run.warn(
                f"{phrases.source_changed(drift)}, "
                "so the steps may have read other files than those that are recorded."
            )
        else:
            self._run.reporter.notice(f"{phrases.drift(drift)} in the checkout during the run.")

    def _offer_shell(self, sandbox: Sandbox, failed: StepResult) -> None:
        self._save_as_ended()
        # However the shell ends, the run has its result.
        with suppress(KeyboardInterrupt):
            try:
                shell_in(sandbox, self._run.record, failed, self._session, self._worktree)
            except InfrastructureError as error:
                self._run.reporter.warning(f"{error.message}: {error.hint}")

    def _keep_outputs(self, sandbox: Sandbox) -> None:
        reports = [glob for each in INTEGRATIONS for glob in each.by_products(self._run.record)]
        self._kept = collect_outputs(sandbox.slot.output, reports, self._run)

    def _fail(self, error: TfciError) -> None:
        mask = self._run.secrets.mask
        problem = Problem(message=mask(error.message), hint=mask(error.hint))
        self._run.record = replace(self._run.record.ended("error"), error=problem)
