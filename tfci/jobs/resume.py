"""What a matrix command has to run, and what earlier runs have done for it."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from tfci.config.matrix import DEFAULT_RUNNER, Cell
from tfci.jobs.fitness import fault_of, is_same_code
from tfci.jobs.matrix_run import MatrixRun
from tfci.jobs.results import CellResult, result_of
from tfci.jobs.staging import StagedRun
from tfci.model.paths import Paths
from tfci.model.plan import Plan
from tfci.model.recipe import variables_hash
from tfci.model.record import Record
from tfci.sandbox.machine import describe_machine


def had_inputs_from(record: Record, needed: Iterable[Record]) -> bool:
    """Whether a run was given the very files that those runs made."""
    made = {(run.job, each.name, each.sha256) for run in needed for each in run.artifacts}
    return made == {(each.job, each.name, each.sha256) for each in record.inputs}


def agenda(
    matrix_run: MatrixRun, chosen: Sequence[Cell], runners: Collection[str], *, resume: bool
) -> dict[str, CellResult]:
    """The chosen cells and those that they need, each after its needs."""
    results: dict[str, CellResult] = {}
    names = {cell.name for cell in chosen}
    paths = describe_machine(matrix_run.site.workspace.project.root).paths

    def add(cell: Cell) -> CellResult:
        if cell.name in results:
            return results[cell.name]
        plan = matrix_run.task(cell).plan  # so that a bad cell is found before any runs
        is_chosen = cell.name in names
        staged = _passed(matrix_run, plan) if resume or not is_chosen else None
        # Another worker's run may stand for a needed cell, whatever that worker's own settings.
        if is_chosen or staged is None:
            needed = [add(matrix_run.cells[name]) for name in cell.needs]
            staged = staged if staged and _is_current(staged.record, plan, needed, paths) else None
        results[cell.name] = _start_of(cell, staged, runners)
        return results[cell.name]

    for cell in chosen:
        add(cell)
    return results


def _passed(matrix_run: MatrixRun, plan: Plan) -> StagedRun | None:
    staged = matrix_run.staging.newest(plan)
    if staged is None or staged.record.status != "passed" or fault_of(staged.record):
        return None
    return (
        staged
        if is_same_code(staged.record.source, matrix_run.source) and staged.is_whole()
        else None
    )


def _is_current(record: Record, plan: Plan, needed: Sequence[CellResult], paths: Paths) -> bool:
    return (
        variables_hash(record, record.machine.paths) == variables_hash(plan, paths)
        and [step.run for step in record.steps] == [step.run for step in plan.steps]
        and all(each.reused for each in needed)
        and had_inputs_from(record, (each.record for each in needed if each.record))
    )


def _start_of(cell: Cell, staged: StagedRun | None, runners: Collection[str]) -> CellResult:
    if staged:
        result = replace(result_of(staged.record, cell), folder=staged.folder, staged=staged)
        return replace(result, reused=True, note="from an earlier run")
    if cell.runner not in (DEFAULT_RUNNER, *runners):
        return CellResult(cell=cell, status="skipped", note=f"it needs --runner {cell.runner}")
    return CellResult(cell=cell)
