"""What a matrix has to run, and what earlier runs have done for it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from types import MappingProxyType

from msgspec.structs import replace

from tfci.config.matrix import DEFAULT_RUNNER, Cell
from tfci.jobs.fitness import fault_of
from tfci.jobs.matrix_run import MatrixRun
from tfci.jobs.plan import plan_job
from tfci.jobs.request import JobRequest
from tfci.jobs.results import CellResult, result_of
from tfci.jobs.run import inputs_from
from tfci.jobs.staging import NO_RUN, StagedRun
from tfci.model.masked import masked
from tfci.model.plan import Plan, SandboxSpec
from tfci.model.record import Record
from tfci.run.identity import ALL_SCOPES, doubts, secrets_digest
from tfci.run.worker import Worker, on_worker
from tfci.sandbox.kinds import SANDBOXES, uses_image
from tfci.sandbox.machine import describe_machine
from tfci.worktree import Worktree


class MatrixPlan:
    """The chosen cells and those that they need, each after its needs."""

    def __init__(
        self,
        matrix: MatrixRun,
        worktree: Worktree,
        requests: Mapping[str, JobRequest],
        chosen: Sequence[Cell],
        runners: Collection[str],
        *,
        resume: bool,
        workers: Mapping[str | None, Worker] = MappingProxyType({}),
    ) -> None:
        """`workers` are by a runner's label. That of None stands in for this machine."""
        self._workers = workers
        self.matrix, self.worktree, self.requests = matrix, worktree, requests
        self.results: dict[str, CellResult] = {}
        self.plans: dict[str, Plan] = {}  # so that a bad cell is found before any runs
        self._chosen, self._runners, self._resume = {c.name for c in chosen}, runners, resume
        self._machine = masked(describe_machine(worktree.project.root), matrix.session.secrets)
        self._passed = cache(self._passed_run)
        self._resolved = cache(lambda spec: SANDBOXES[spec.kind].resolve(spec))
        for cell in chosen:
            self._add(cell)

    def worker_for(self, cell: Cell) -> Worker | None:
        return self._workers.get(cell.runner) or self._workers.get(None)

    def leave_out(self, reasons: Mapping[str, str]) -> None:
        for name, why in reasons.items():
            cell = self.matrix.cells[name]
            self.results[name] = CellResult(cell=cell, status="skipped", note=why, left_out=True)

    def _add(self, cell: Cell) -> CellResult:
        if cell.name not in self.results:
            session = on_worker(self.matrix.session, self.worker_for(cell))
            plan = plan_job(session, self.worktree, self.requests[cell.name])
            is_chosen = cell.name in self._chosen
            run = self._passed(cell.name) if self._resume or not is_chosen else None
            if run and not is_chosen and self._is_handed_over(cell, run, plan):
                plan, doubt = replace(plan, inputs=run.record.inputs), None
            else:
                cells = self.matrix.needed_by(cell)
                needed = [self._add(each) for each in cells]
                records = {each.cell.name: each.record for each in needed}
                plan = replace(plan, inputs=inputs_from(cells, records))
                doubt = next(self._doubts(cell, run, plan, needed), None) if run else None
            self.plans[cell.name] = plan
            self.results[cell.name] = (
                replace(result_of(run, cell), reused=True, note="from an earlier run")
                if run and not doubt
                else self._start(cell, doubt)
            )
        return self.results[cell.name]

    def _passed_run(self, name: str) -> StagedRun | None:
        run = self.matrix.staging.newest(self.requests[name])
        if isinstance(run, str) or run.record.status != "passed":
            return None
        return run if not fault_of(run.record) and run.is_whole() else None

    def _is_handed_over(self, cell: Cell, run: StagedRun, plan: Plan) -> bool:
        """Another worker's run stands for a needed cell, whatever that worker's own settings."""
        if (self.matrix.session.store.runs_folder / run.name).exists():
            return False
        inputs = list(run.record.inputs)
        # What it needed in turn does not have to be staged here, but must not be out of date.
        for needed in (cells := self.matrix.needed_by(cell)):
            newest = self.matrix.staging.newest(self.requests[needed.name])
            if needed.name in self._chosen or newest != NO_RUN:
                if not ((result := self._add(needed)).reused and result.record):
                    return False
                others = (
                    i for i in inputs if i.job != needed.job or i.cell not in (None, needed.name)
                )
                inputs = [*others, *inputs_from(cells, {needed.name: result.record})]
        plan = replace(plan, inputs=tuple(inputs))
        return not any(doubts(run.record, plan, self._machine, ["job"]))

    def _doubts(
        self, cell: Cell, run: StagedRun, plan: Plan, needed: Sequence[CellResult]
    ) -> Iterator[str]:
        yield from (f"{each.cell.name} runs again" for each in needed if not each.reused)
        worker, there = self.worker_for(cell), run.record.machine.worker
        if there != (worker and worker.name):
            yield f"it ran on worker {there}" if there else "it did not run on this worker"
        sandbox = _as_then(plan.sandbox, run.record) if worker else self._resolved(plan.sandbox)
        if sandbox is None:
            yield "its sandbox cannot be compared"
            return
        plan = replace(plan, sandbox=sandbox)
        yield from doubts(run.record, plan, self._machine, ALL_SCOPES, runs_here=not worker)
        if run.record.secrets_digest != secrets_digest(plan, self.matrix.session):
            yield "its secrets may have changed"

    def _start(self, cell: Cell, doubt: str | None) -> CellResult:
        if doubt:
            self.matrix.session.reporter.notice(f"{cell.name} passed before, but {doubt}.")
        worker = self.worker_for(cell)
        labels = (DEFAULT_RUNNER, *self._runners, *self._workers, worker and worker.name)
        if cell.runner not in labels:
            return CellResult(cell=cell, status="skipped", note=f"it needs --runner {cell.runner}")
        return CellResult(cell=cell)


def _as_then(spec: SandboxSpec, record: Record) -> SandboxSpec | None:
    """A worker's engine is not asked, so only an image that its name pins is known."""
    then = record.sandbox
    if spec.kind not in ("auto", then.kind) or (uses_image(then.kind) and spec.image != then.image):
        return None
    return None if then.image and "@" not in then.image else then
