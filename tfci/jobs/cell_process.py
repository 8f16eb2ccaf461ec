"""One cell in a process of its own, which reports to the scheduler through a pipe."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tfci.config.matrix import Cell
from tfci.jobs.fitness import fault_of, moved_to
from tfci.jobs.request import JobRequest
from tfci.jobs.results import CellResult, result_of
from tfci.jobs.run import Pipeline, run_job
from tfci.model.configured import Step
from tfci.model.plan import SandboxSpec
from tfci.model.record import Record, Status
from tfci.run.runner import RunOptions
from tfci.session import Session
from tfci.store.runs import Run
from tfci.util.errors import TfciError, as_tfci_error
from tfci.util.signals import (
    STOP_SIGNALS,
    catch_stop_signals,
    stop_signals_blocked,
    stop_with_the_parent,
)
from tfci.worktree import Worktree

_LONGEST_LINE = 1 << 16


class WorkerEvent(Struct, frozen=True):
    kind: Literal["doing", "notice", "warning", "output"]
    text: str


def work(
    cell: Cell,
    session: Session,
    worktree: Worktree,
    request: JobRequest,
    options: RunOptions,
    needed: dict[str, dict[str, Run]],
    to: Connection,
) -> None:
    """Starts with the stop signals blocked."""
    stop_with_the_parent()
    catch_stop_signals()
    reporter, runs = PipeReporter(to), list[Run]()
    session, result = replace(session, reporter=reporter), CellResult(cell=cell)
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        pipeline = Pipeline(options=options, finished=needed, ended=runs.append)
        result = counted(run_job(session, worktree, request, pipeline), cell)
    except KeyboardInterrupt:
        result = replace(result, status="interrupted")
    except (TfciError, OSError) as raised:
        result = ended_by(raised, cell, session)
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    reporter.send(replace(result, run=runs[-1] if runs else None))


def counted(run: Run, cell: Cell) -> CellResult:
    result = result_of(run, cell)
    if result.status == "passed" and (fault := fault_of(run.record)):
        status: Status = "error" if moved_to(run.record) else "failed"
        return replace(result, status=status, note=fault)
    return result


def ended_by(raised: TfciError | OSError, cell: Cell, session: Session) -> CellResult:
    error = as_tfci_error(raised)
    note = session.secrets.mask(f"{error.message}; {error.hint}")
    return CellResult(cell=cell, status="error", note=note)


class PipeReporter:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def send(self, message: WorkerEvent | CellResult) -> None:
        # A signal must not cut a message short. Without a reader, the run still has to clean up.
        with stop_signals_blocked(), suppress(BrokenPipeError):
            self._pipe.send(message)

    def aside(self, text: str) -> None:
        """The scheduler has shown what the envs print."""

    def notice(self, text: str) -> None:
        self.send(WorkerEvent("notice", text))

    def warning(self, text: str) -> None:
        self.send(WorkerEvent("warning", text))

    @contextmanager
    def progress(self, title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        self.send(WorkerEvent("doing", title))
        yield lambda _done: None

    def run_started(self, record: Record) -> None:
        self.send(WorkerEvent("doing", f"run {record.id}"))

    def shell_started(self, step: Step, sandbox: SandboxSpec, *, in_clone: bool) -> None:
        """A cell has no terminal, and so no shell."""

    @contextmanager
    def step(self, step: Step) -> Iterator[Callable[[bytes], None]]:
        self.send(WorkerEvent("doing", step.name))
        pending = b""

        def show(chunk: bytes) -> None:
            nonlocal pending
            lines, newline, pending = (pending + chunk).rpartition(b"\n")
            if newline:
                self.send(WorkerEvent("output", lines.decode(errors="replace")))
            pending = pending[-_LONGEST_LINE:]

        yield show
        if pending:
            show(b"\n")
