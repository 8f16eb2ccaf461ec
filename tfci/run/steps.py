"""Running a job's steps in an open sandbox, and noting their results."""

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

from msgspec import Struct

from tfci.integrations.base import StepWatcher
from tfci.model.masked import masked
from tfci.model.outcome import failed_step
from tfci.model.paths import Paths
from tfci.model.plan import COMMAND_JOB
from tfci.model.record import StepResult
from tfci.registry import INTEGRATIONS
from tfci.run import attempts, carried, step
from tfci.run.environment import in_working_directory, special_command, step_variables
from tfci.sandbox.base import Sandbox
from tfci.sandbox.process_facts import reported_process
from tfci.session import Session
from tfci.store import logs
from tfci.store.recorder import Recorder
from tfci.util import clock
from tfci.util.errors import TfciError
from tfci.worktree import Worktree

MOST_SECONDS_AFTER_THE_TIMEOUT = 300  # for the steps that run after a failure


def run_steps(
    run: Recorder, sandbox: Sandbox, session: Session, worktree: Worktree
) -> StepResult | None:
    """Returns the one that failed the job."""
    with ExitStack() as stack:
        watchers = [
            stack.enter_context(closing(i.watcher(run, sandbox, session))) for i in INTEGRATIONS
        ]
        deadline = time.monotonic() + (run.record.timeout or math.inf)
        _Steps(run, sandbox, session, worktree, watchers, deadline).run_all()
    failed = failed_step(run.record)
    for watcher in watchers:
        watcher.steps_ended(passed=failed is None)
    return failed


class _Steps(Struct):
    _run: Recorder
    _sandbox: Sandbox
    _session: Session
    _worktree: Worktree
    _watchers: Sequence[StepWatcher]
    _deadline: float
    _was_extended: bool = False
    _ran_out_of_memory: bool = False
    _error: TfciError | None = None  # it waits for the steps that collect logs

    @property
    def _has_failed(self) -> bool:
        return self._error is not None or failed_step(self._run.record) is not None

    def run_all(self) -> None:
        for index, each in enumerate(self._run.record.steps):
            if each.when not in ("always", "failure" if self._has_failed else "success"):
                continue
            self._run_step(index)
            if self._run.record.steps[index].hit_job_timeout:
                if self._was_extended:
                    break
                more = min(self._run.record.timeout or 0, MOST_SECONDS_AFTER_THE_TIMEOUT)
                self._deadline, self._was_extended = time.monotonic() + more, True
        if self._error:
            raise self._error

    def _run_step(self, index: int) -> None:
        run, start, has_failed = self._run, time.monotonic(), self._has_failed
        run.update_step(index, status="running", started=clock.timestamp())
        try:
            while not self._attempt(index) and self._may_retry(run.record.steps[index]):
                name, number = run.record.steps[index].name, run.record.steps[index].attempts + 1
                run.reporter.notice(f"step '{name}' failed, so attempt {number} follows.")
        finally:
            run.update_step(index, seconds=round(time.monotonic() - start, 3))
        done = run.record.steps[index]
        try:
            if done.exit_code and not (done.limit_hit or done.continue_on_error or has_failed):
                for watcher in self._watchers:
                    watcher.step_failed(index, done.exit_code)
            self._sandbox.carried |= carried.read_carried(self._sandbox.slot.env_file, done.name)
        except TfciError as error:
            if not has_failed:
                self._error = error
                run.update_step(index, status="error")
                return
            run.warn(f"{error.message}.")
        passed = "flaky" if done.attempts > 1 else "passed"
        run.update_step(index, status=passed if done.exit_code == 0 else "failed")

    def _may_retry(self, failed: StepResult) -> bool:
        return failed.attempts <= failed.retries and not failed.hit_job_timeout

    def _attempt(self, index: int) -> bool:
        """After a pass, the step keeps the message of the attempt that failed before it."""
        run = self._run
        run.update_step(index, attempts=run.record.steps[index].attempts + 1)
        run.update_step(index, exit_code=None, limit_hit=None)
        run.save()
        current, log_start = run.record.steps[index], run.folder.log.stat().st_size
        carried.make_empty(self._sandbox.slot.env_file)
        own_limit, left = current.timeout or math.inf, self._deadline - time.monotonic()
        try:
            exit_code = self._execute(current, min(own_limit, left))
            run.update_step(index, exit_code=exit_code)
            if exit_code is None:
                run.update_step(index, limit_hit="time", hit_job_timeout=left <= own_limit)
        finally:
            run.update_step(index, log_bytes=(log_start, run.folder.log.stat().st_size))
            if index == 0:
                got = reported_process(self._sandbox.slot.process_report, self._sandbox.root)
                run.update(process=masked(got, run.secrets))
            self._collect_results(run.record.steps[index])
        if exit_code != 0:
            end = logs.read_end(run.folder.log, logs.TAIL_BYTES, log_start)
            run.update_step(
                index, tail=logs.tail(end), excerpt=run.logs.excerpt_of_step(log_start, exit_code)
            )
        # A container only tells that it has lacked memory at some time.
        if exit_code and not self._ran_out_of_memory and self._sandbox.ran_out_of_memory():
            self._ran_out_of_memory = True
            run.update_step(index, limit_hit="memory")
        return exit_code == 0

    def _collect_results(self, done: StepResult) -> None:
        run, known = self._run, len(self._run.record.tests)
        for watcher in self._watchers:
            watcher.step_ended(done)
        if done.attempts > 1:
            before, later = run.record.tests[:known], run.record.tests[known:]
            own = attempts.merged([test for test in before if test.step == done.name], later)
            run.update(tests=(*(test for test in before if test.step != done.name), *own))

    def _execute(self, current: StepResult, seconds: float) -> int | None:
        run, record = self._run, self._run.record
        variables = step_variables(record, current, self._sandbox, self._session, self._worktree)
        mask = run.secrets.stream()
        with run.reporter.step(current) as show, run.folder.log.open("ab") as log:

            def on_tick(chunk: bytes, last: bool = False) -> None:
                if (chunk or last) and (text := mask.feed(chunk, last=last)):
                    log.write(text)
                    log.flush()
                    show(text)
                for watcher in self._watchers:
                    watcher.tick(current.name)

            command = run.secrets.refill(
                special_command(record, current, self._sandbox) or in_working_directory(current)
            )
            if record.replay and record.job == COMMAND_JOB:
                own, seen = (
                    Paths(checkout=str(it.root)) for it in (self._worktree.project, self._sandbox)
                )
                command = own.move(command, seen)
            process = self._sandbox.start(command, variables)
            try:
                return step.follow(process, seconds, on_tick)
            finally:
                on_tick(b"", last=True)
