"""Running a matrix's cells, several at a time, each after those that it needs."""

import multiprocessing
import pickle
from contextlib import AbstractContextManager
from multiprocessing import connection, resource_tracker
from multiprocessing.process import BaseProcess
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from tfci.config.shell_code import shell_code
from tfci.jobs.cell_process import WorkerEvent, work
from tfci.jobs.results import CellResult
from tfci.jobs.resume import MatrixPlan
from tfci.model.record import Status
from tfci.registry import INTEGRATIONS
from tfci.run.runner import RunOptions
from tfci.store.delivery import make_folder
from tfci.store.runs import Run
from tfci.util.signals import noting_stop_signals, stop_signals_blocked

_SIGNAL_POLL_SECONDS = 0.1


class MatrixWatcher(Protocol):
    def planned(self, plan: MatrixPlan) -> None: ...

    def running(self) -> AbstractContextManager[None]: ...

    def ended(self, status: Status) -> None: ...

    def changed(self, result: CellResult) -> None: ...

    def heard(self, name: str, event: WorkerEvent) -> None: ...


class Concurrency(Struct, frozen=True, kw_only=True):
    jobs: int
    fail_fast: bool


class Scheduler:
    def __init__(self, plan: MatrixPlan, concurrency: Concurrency, watcher: MatrixWatcher) -> None:
        """It updates the plan's results."""
        self._plan = plan
        self._results = plan.results
        shares_files = concurrency.jobs > 1 and not plan.worktree.frozen
        self._alone = _cells_that_run_alone(plan) if shares_files else set()
        self._concurrency = concurrency
        self._watcher = watcher
        self._running: dict[connection.Connection, tuple[str, BaseProcess]] = {}
        self._stopped_by: str | None = None

    def run(self) -> bool:
        """Returns whether the user interrupted it."""
        resource_tracker.ensure_running()  # its start would unblock the signals
        with self._watcher.running(), noting_stop_signals() as signals:
            self._start_what_is_ready()
            while self._running:
                ready = connection.wait(list(self._running), _SIGNAL_POLL_SECONDS)
                if signals and self._stopped_by is None:
                    self._stop("the matrix was interrupted")
                for pipe in [pipe for pipe in self._running if pipe in ready]:
                    self._receive(pipe)
        return bool(signals)

    def _start_what_is_ready(self) -> None:
        for name, result in self._results.items():
            if len(self._running) >= self._concurrency.jobs and not self._stopped_by:
                return
            if result.status != "waiting":
                continue
            needs = {each: self._results[each].status for each in result.cell.needs}
            lost = [
                n for n, status in needs.items() if status not in ("waiting", "running", "passed")
            ]
            if lost or self._stopped_by:
                note = f"it needs {lost[0]}" if lost else str(self._stopped_by)
                self._set(replace(result, status="skipped", note=note))
            elif {*needs.values()} <= {"passed"} and self._has_room_for(name):
                self._start(result)

    def _has_room_for(self, name: str) -> bool:
        together = {name, *(running for running, _ in self._running.values())}
        may_share = together.isdisjoint(self._alone)
        return len(together) <= (self._concurrency.jobs if may_share else 1)

    def _start(self, result: CellResult) -> None:
        cell, matrix = result.cell, self._plan.matrix
        make_folder(matrix.output / cell.name, matrix.session.reporter.notice)
        options = RunOptions(output=matrix.output / cell.name, keep_warm=False)
        needed: dict[str, dict[str, Run | None]] = {}
        for each in matrix.needed_by(cell):
            needed.setdefault(each.job, {})[each.name] = self._results[each.name].run
        session = replace(matrix.session, reporter=None)  # the cell has its own
        worktree = self._plan.worktree if self._plan.worktree.frozen else session.checkout
        # Not a fork: this process has threads, for its table and for buckets.
        context = multiprocessing.get_context("spawn")
        reader, writer = context.Pipe(duplex=False)
        process = context.Process(
            target=work,
            args=(cell, session, worktree, self._plan.requests[cell.name], options, needed, writer),
        )
        with stop_signals_blocked():  # until the worker has its handlers
            process.start()
        writer.close()
        self._running[reader] = cell.name, process
        self._set(replace(result, status="running"))

    def _receive(self, pipe: connection.Connection) -> None:
        name, process = self._running[pipe]
        try:
            message = pipe.recv()
        except (EOFError, OSError, pickle.UnpicklingError):
            process.join()
            note = f"its process died with code {process.exitcode}"
            message = replace(self._results[name], status="error", note=note)
        if isinstance(message, WorkerEvent):
            if message.kind == "doing":
                self._results[name] = replace(self._results[name], note=message.text)
            self._watcher.heard(name, message)
            return
        process.join()
        pipe.close()
        del self._running[pipe]
        self._set(message)
        if self._concurrency.fail_fast and message.status != "passed" and not message.cell.optional:
            self._stop(f"{name} did not pass")
        self._start_what_is_ready()

    def _set(self, result: CellResult) -> None:
        self._results[result.cell.name] = result
        self._watcher.changed(result)

    def _stop(self, reason: str) -> None:
        self._stopped_by = self._stopped_by or reason
        for _, process in self._running.values():
            process.terminate()


def _cells_that_run_alone(plan: MatrixPlan) -> set[str]:
    session, alone = plan.matrix.session, set()
    checkout = session.checkout
    for job in sorted({each.cell.job for each in plan.results.values()}):
        code = shell_code(checkout.jobs.jobs[job].steps, checkout.project.root)
        for why in filter(None, (each.why_not_in_parallel(code) for each in INTEGRATIONS)):
            session.reporter.notice(f"the cells of '{job}' run one at a time, because {why}.")
            alone.add(job)
    return {name for name, each in plan.results.items() if each.cell.job in alone}
