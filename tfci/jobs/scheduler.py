"""Running a matrix's cells, several at a time, each after those that it needs."""

import multiprocessing
import pickle
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, closing
from functools import cached_property, partial
from multiprocessing import connection
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from tfci.config.matrix import Cell
from tfci.config.shell_code import shell_code
from tfci.jobs.cell_process import WorkerEvent, work
from tfci.jobs.cell_starter import CellProcess, CellStarter
from tfci.jobs.remote_cell import RemoteCell
from tfci.jobs.results import CellResult
from tfci.jobs.resume import MatrixPlan
from tfci.model.record import Status
from tfci.registry import INTEGRATIONS
from tfci.run.runner import RunOptions
from tfci.run.worker import Worker
from tfci.store.delivery import make_folder
from tfci.store.runs import Run
from tfci.util.signals import noting_stop_signals

_SIGNAL_POLL_SECONDS = 0.1
_MOST_QUEUED = 50  # each takes three descriptors here, and macOS allows 256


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
        self._running: dict[connection.Connection, tuple[str, CellProcess | RemoteCell]] = {}
        self._stopped_by: str | None = None
        self._at_the_end = ExitStack()

    def run(self) -> bool:
        """Returns whether the user interrupted it."""
        with self._at_the_end, self._watcher.running(), noting_stop_signals() as signals:
            self._start_what_is_ready()
            while self._running:
                ready = connection.wait(list(self._running), _SIGNAL_POLL_SECONDS)
                if signals and self._stopped_by is None:
                    self._stop("the matrix was interrupted")
                for pipe in [pipe for pipe in self._running if pipe in ready]:
                    self._receive(pipe)
        return bool(signals)

    def _start_what_is_ready(self) -> None:
        under_way = dict(self._running.values())
        for name, result in self._results.items():
            if result.status != "waiting" or name in under_way:
                continue
            worker = self._plan.worker_for(result.cell)
            needs = {each: self._results[each].status for each in result.cell.needs}
            lost = [
                n for n, status in needs.items() if status not in ("waiting", "running", "passed")
            ]
            queued = {n: it for n in needs if (it := _queued_on(worker, under_way.get(n)))}
            is_ready = all(status == "passed" or n in queued for n, status in needs.items())
            if lost or self._stopped_by:
                note = f"it needs {lost[0]}" if lost else str(self._stopped_by)
                self._set(replace(result, status="skipped", note=note))
            elif is_ready and self._has_room_for(name, worker):
                under_way[name] = self._start(result, worker, queued)

    def _has_room_for(self, name: str, worker: Worker | None) -> bool:
        """Each machine has room of its own, and a worker's cells share no files."""
        cells = (self._results[running].cell for running, _ in self._running.values())
        together = {name, *(each.name for each in cells if self._plan.worker_for(each) is worker)}
        if worker and worker.has_queue:
            return len(together) <= max(self._concurrency.jobs, _MOST_QUEUED)
        may_share = worker or together.isdisjoint(self._alone)
        return len(together) <= (self._concurrency.jobs if may_share else 1)

    def _start(
        self, result: CellResult, worker: Worker | None, queued: Mapping[str, RemoteCell]
    ) -> CellProcess | RemoteCell:
        cell, matrix = result.cell, self._plan.matrix
        make_folder(matrix.output / cell.name, matrix.session.reporter.notice)
        options = RunOptions(output=matrix.output / cell.name, keep_warm=False)
        reader, writer = multiprocessing.Pipe(duplex=False)
        started: CellProcess | RemoteCell
        if worker:
            started = RemoteCell(cell, worker, self._plan, options, queued, writer)
        else:
            started = self._start_here(cell, options, writer)
            self._set(replace(result, status="running"))
        self._running[reader] = cell.name, started
        return started

    def _start_here(
        self, cell: Cell, options: RunOptions, writer: connection.Connection
    ) -> CellProcess:
        matrix = self._plan.matrix
        needed: dict[str, dict[str, Run]] = {}
        for each in matrix.needed_by(cell):
            run = self._results[each.name].run
            assert run, "a cell starts after those that it needs have passed"
            needed.setdefault(each.job, {})[each.name] = run
        session = replace(matrix.session, reporter=None)  # the cell has its own
        worktree = self._plan.worktree if self._plan.worktree.frozen else session.checkout
        request = self._plan.requests[cell.name]
        with writer:
            return self._starter.start(
                partial(work, cell, session, worktree, request, options, needed), writer
            )

    @cached_property
    def _starter(self) -> CellStarter:
        return self._at_the_end.enter_context(closing(CellStarter()))

    def _receive(self, pipe: connection.Connection) -> None:
        name, process = self._running[pipe]
        try:
            message = pipe.recv()
        except (EOFError, OSError, pickle.UnpicklingError):
            process.join()
            note = f"its process died with code {getattr(process, 'exitcode', None)}"
            message = replace(self._results[name], status="error", note=note)
        if isinstance(message, WorkerEvent):
            if message.kind == "doing":
                self._results[name] = replace(self._results[name], note=message.text)
            self._watcher.heard(name, message)
            return
        if message.status == "running":  # a worker has begun it
            self._set(message)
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


def _queued_on(worker: Worker | None, cell: CellProcess | RemoteCell | None) -> RemoteCell | None:
    """The cell, if that worker's own queue can make others wait for it."""
    is_there = isinstance(cell, RemoteCell) and cell.worker is worker and worker.has_queue
    return cell if isinstance(cell, RemoteCell) and is_there else None


def _cells_that_run_alone(plan: MatrixPlan) -> set[str]:
    session, alone = plan.matrix.session, set()
    checkout = session.checkout
    for job in sorted({each.cell.job for each in plan.results.values()}):
        code = shell_code(checkout.jobs.jobs[job].steps, checkout.project.root)
        for why in filter(None, (each.why_not_in_parallel(code) for each in INTEGRATIONS)):
            session.reporter.notice(f"the cells of '{job}' run one at a time, because {why}.")
            alone.add(job)
    return {name for name, each in plan.results.items() if each.cell.job in alone}
