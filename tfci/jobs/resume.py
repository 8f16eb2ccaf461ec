"""What a matrix has to run, and what earlier runs have done for it."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from tfci.config.matrix import DEFAULT_RUNNER, Cell
from tfci.jobs.fitness import fault_of
from tfci.jobs.matrix_run import MatrixRun
from tfci.jobs.plan import plan_job, snapshot_for
from tfci.jobs.results import CellResult, result_of
from tfci.jobs.run import inputs_from
from tfci.model.plan import Plan
from tfci.run.identity import why_not_equal
from tfci.sandbox.machine import describe_machine
from tfci.worktree import Worktree


class MatrixPlan:
    """The chosen cells and those that they need, each after its needs."""

    def __init__(
        self, matrix: MatrixRun, chosen: Sequence[Cell], runners: Collection[str], *, resume: bool
    ) -> None:
        self.matrix = matrix
        self.results: dict[str, CellResult] = {}
        self.plans: dict[str, Plan] = {}  # so that a bad cell is found before any runs
        self._chosen, self._runners, self._resume = {c.name for c in chosen}, runners, resume
        cells = [*chosen]
        for cell in cells:
            cells += [matrix.cells[name] for name in cell.needs if name not in self._chosen]
        self.requests = {cell.name: matrix.request(cell) for cell in cells}
        checkout = matrix.session.checkout
        self.worktree: Worktree = snapshot_for(matrix.session, checkout, *self.requests.values())
        self._paths = describe_machine(checkout.project.root).paths
        for cell in chosen:
            self._add(cell)

    def _add(self, cell: Cell) -> CellResult:
        if cell.name not in self.results:
            matrix = self.matrix
            needed = [self._add(matrix.cells[name]) for name in cell.needs]
            inputs = inputs_from([each.record for each in needed if each.record])
            plan = replace(
                plan_job(matrix.session, self.worktree, self.requests[cell.name]), inputs=inputs
            )
            self.plans[cell.name] = plan
            may_reuse = (self._resume or cell.name not in self._chosen) and all(
                n.reused for n in needed
            )
            self.results[cell.name] = (may_reuse and self._earlier(cell, plan)) or self._start(cell)
        return self.results[cell.name]

    def _earlier(self, cell: Cell, plan: Plan) -> CellResult | None:
        run = self.matrix.staging.newest(self.requests[cell.name])
        if (
            isinstance(run, str)
            or run.record.status != "passed"
            or fault_of(run.record)
            or not run.is_whole()
        ):
            return None
        if why_not_equal(run.record, plan, self._paths):
            return None
        return replace(result_of(run, cell), reused=True, note="from an earlier run")

    def _start(self, cell: Cell) -> CellResult:
        if cell.runner not in (DEFAULT_RUNNER, *self._runners):
            return CellResult(cell=cell, status="skipped", note=f"it needs --runner {cell.runner}")
        return CellResult(cell=cell)
