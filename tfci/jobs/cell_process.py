"""One cell in a process of its own, which reports to the scheduler through a pipe."""

import os
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tfci.jobs.fitness import fault_of
from tfci.jobs.matrix_run import Task
from tfci.jobs.results import CellResult, result_of
from tfci.jobs.staging import StagedRun, Staging
from tfci.model.configured import Step
from tfci.model.plan import SandboxSpec
from tfci.model.record import Record
from tfci.run.checkout import in_checkout
from tfci.run.inputs import input_of
from tfci.run.runner import run_plan
from tfci.run.site import Site
from tfci.util.errors import TfciError, as_tfci_error
from tfci.util.signals import (
    STOP_SIGNALS,
    catch_stop_signals,
    stop_signals_blocked,
    stop_with_the_parent,
)

_LONGEST_LINE = 1 << 16


class WorkerEvent(Struct, frozen=True):
    kind: Literal["doing", "notice", "warning", "output"]
    text: str


def work(
    task: Task, site: Site, staging: Staging, needs: Sequence[StagedRun], to: Connection
) -> None:
    """Starts with the stop signals blocked."""
    stop_with_the_parent()
    catch_stop_signals()
    reporter, result = _Reporter(to), CellResult(cell=task.cell)
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        result = _run(task, site, needs, reporter)
        if result.record and result.folder and result.status != "interrupted":
            reporter.send(WorkerEvent("doing", "staging"))
            result = replace(result, staged=staging.stage(result.record, result.folder))
    except KeyboardInterrupt:
        result = replace(result, status="interrupted")
    except (TfciError, OSError) as raised:
        error = as_tfci_error(raised)
        note = site.workspace.secrets.mask(f"{error.message}; {error.hint}")
        result = replace(result, status="error", note=note)
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    reporter.send(result)
    os._exit(0)  # py-rattler's threads can crash an interpreter that is shutting down


def _run(task: Task, site: Site, needs: Sequence[StagedRun], reporter: "_Reporter") -> CellResult:
    with tempfile.TemporaryDirectory() as scratch:
        inputs = {
            input_of(each.record, artifact): each.fetch(artifact, Path(scratch))
            for each in needs
            for artifact in each.record.artifacts
        }
        with in_checkout(task.plan, replace(site, inputs=inputs)) as (plan, here):
            for warning in plan.warnings[len(task.plan.warnings) :]:
                reporter.warning(warning)
            record, folder = run_plan(plan, here, reporter)
    result = replace(result_of(record, task.cell), folder=folder)
    if record.status == "passed" and (fault := fault_of(record)):
        return replace(result, status="failed", note=fault)
    return result


class _Reporter:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def send(self, message: WorkerEvent | CellResult) -> None:
        # A signal must not cut a message short. Without a reader, the run still has to clean up.
        with stop_signals_blocked(), suppress(BrokenPipeError):
            self._pipe.send(message)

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
