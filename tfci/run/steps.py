"""Running a job's steps in an open sandbox, and noting their results."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

from msgspec import Struct

from tfci.integrations.base import StepWatcher
from tfci.model.masked import masked
from tfci.model.paths import Paths
from tfci.model.plan import COMMAND_JOB
from tfci.model.record import StepResult
from tfci.registry import INTEGRATIONS
from tfci.run import step
from tfci.run.environment import step_variables
from tfci.sandbox.base import Sandbox
from tfci.sandbox.process_facts import reported_process
from tfci.session import Session
from tfci.store import logs
from tfci.store.recorder import Recorder
from tfci.util import clock
from tfci.worktree import Worktree


def run_steps(
    run: Recorder, sandbox: Sandbox, session: Session, worktree: Worktree
) -> StepResult | None:
    """Returns the one that failed."""
    with ExitStack() as stack:
        watchers = [
            stack.enter_context(closing(i.watcher(run, sandbox, session))) for i in INTEGRATIONS
        ]
        steps = _Steps(run, sandbox, session, worktree, watchers)
        failed = next((i for i in range(len(run.record.steps)) if not steps.run(i)), None)
    for watcher in watchers:
        watcher.steps_ended(passed=failed is None)
    return None if failed is None else run.record.steps[failed]


class _Steps(Struct, frozen=True):
    _run: Recorder
    _sandbox: Sandbox
    _session: Session
    _worktree: Worktree
    _watchers: Sequence[StepWatcher]

    def run(self, index: int) -> bool:
        run, start = self._run, time.monotonic()
        run.update_step(index, status="running", started=clock.timestamp())
        run.save()
        current, log_start = run.record.steps[index], run.folder.log.stat().st_size
        try:
            exit_code = self._execute(current)
            run.update_step(
                index, exit_code=exit_code, limit_hit="time" if exit_code is None else None
            )
        finally:
            if index == 0:
                got = reported_process(self._sandbox.slot.process_report, self._sandbox.root)
                run.update(process=masked(got, run.secrets))
            for watcher in self._watchers:
                watcher.step_ended(run.record.steps[index])
            run.update_step(index, seconds=round(time.monotonic() - start, 3))
        if exit_code != 0:
            end = logs.read_end(run.folder.log, logs.TAIL_BYTES, log_start)
            run.update_step(
                index, tail=logs.tail(end), excerpt=run.logs.excerpt_of_step(log_start, exit_code)
            )
        if exit_code and self._sandbox.ran_out_of_memory():
            run.update_step(index, limit_hit="memory")
        elif exit_code:
            for watcher in self._watchers:
                watcher.step_failed(index, exit_code)
        run.update_step(index, status="passed" if exit_code == 0 else "failed")
        return exit_code == 0

    def _execute(self, current: StepResult) -> int | None:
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

            command = run.secrets.refill(current.run)
            if record.replay and record.job == COMMAND_JOB:
                own, seen = (
                    Paths(checkout=str(it.root)) for it in (self._worktree.project, self._sandbox)
                )
                command = own.move(command, seen)
            process = self._sandbox.start(command, variables)
            try:
                return step.follow(process, current.timeout, on_tick)
            finally:
                on_tick(b"", last=True)
