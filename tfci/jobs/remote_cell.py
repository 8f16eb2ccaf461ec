"""One cell on a worker. A thread follows it, and reports as a cell's own process does."""

import copy
import tempfile
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from multiprocessing.connection import Connection
from pathlib import Path

from msgspec.structs import replace

from tfci.config.matrix import Cell
from tfci.jobs.cell_process import PipeReporter, WorkerEvent, counted, ended_by
from tfci.jobs.results import CellResult
from tfci.jobs.resume import MatrixPlan
from tfci.jobs.run import for_staging, needed_files, staged
from tfci.model.record import Record
from tfci.run.runner import RunOptions
from tfci.run.worker import QueuedNeed, SubmittedRun, Worker, on_worker
from tfci.util.errors import TfciError


class RemoteCell:
    def __init__(
        self,
        cell: Cell,
        worker: Worker,
        plan: MatrixPlan,
        options: RunOptions,
        queued: Mapping[str, "RemoteCell"],
        to: Connection,
    ) -> None:
        """`queued` are the cells that it needs, and that the same worker has yet to finish."""
        self.worker = worker
        self._cell, self._plan, self._queued = cell, plan, queued
        self._options = for_staging(options, plan.requests[cell.name])
        self._reporter = _Reporter(to, cell)
        session = plan.matrix.session
        session = replace(session, reporter=self._reporter, secrets=copy.deepcopy(session.secrets))
        self._session = on_worker(session, worker)
        self._submitted: Future[str | None] = Future()  # its run's name
        self._result: Future[CellResult] = Future()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, args=[to], daemon=True)
        self._thread.start()

    def terminate(self) -> None:
        self._stop.set()

    def join(self) -> None:
        self._thread.join()

    def _work(self, to: Connection) -> None:
        result = CellResult(cell=self._cell, status="error", note="tfci itself has failed")
        try:
            result = self._run()
        except (TfciError, OSError) as raised:
            result = ended_by(raised, self._cell, self._session)
        finally:
            if not self._submitted.done():
                self._submitted.set_result(None)
            self._reporter.send(result)
            self._result.set_result(result)
            to.close()

    def _run(self) -> CellResult:
        names = {name: each._submitted.result() for name, each in self._queued.items()}
        submitted = None
        if all(names.values()) and not self._stop.is_set():
            submitted = self._submit({name: str(run) for name, run in names.items()})
            self._reporter.send(WorkerEvent("doing", submitted.place))
        self._submitted.set_result(submitted.name if submitted else None)
        for name, each in self._queued.items():
            if each._result.result().status != "passed":
                if submitted:
                    submitted.withdraw()
                return CellResult(cell=self._cell, status="skipped", note=f"it needs {name}")
        if submitted is None:
            return CellResult(cell=self._cell, status="interrupted")
        run = submitted.wait(self._stop.is_set)
        return counted(staged(run, self._plan.matrix.staging, self._session), self._cell)

    def _submit(self, queued: Mapping[str, str]) -> SubmittedRun:
        cells = self._plan.matrix.needed_by(self._cell)
        jobs = [each.job for each in cells]
        labels = {each.name: each.name if jobs.count(each.job) > 1 else None for each in cells}
        runs = (
            (self._plan.results[n].run, label) for n, label in labels.items() if n not in queued
        )
        with tempfile.TemporaryDirectory() as scratch:
            needed = needed_files(((run, label) for run, label in runs if run), Path(scratch))
            return self.worker.submit(
                replace(self._plan.plans[self._cell.name], inputs=tuple(needed)),
                self._session,
                self._plan.worktree.but(needed=needed),
                self._options,
                [QueuedNeed(run, labels[name]) for name, run in queued.items()],
            )


class _Reporter(PipeReporter):
    def __init__(self, pipe: Connection, cell: Cell) -> None:
        super().__init__(pipe)
        self._cell = cell

    def run_started(self, record: Record) -> None:
        self.send(CellResult(cell=self._cell, status="running"))
        super().run_started(record)
