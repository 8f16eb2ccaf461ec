"""What a matrix command has to run, and what earlier runs have done for it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from tfci.config.matrix import DEFAULT_RUNNER, Cell
from tfci.model.recipe import variables_hash
from tfci.model.record import Record
from tfci.release.results import Result
from tfci.release.staging import Staged, fault_of, is_same_code
from tfci.release.tasks import Unit
from tfci.run.machine import describe_machine


def had_inputs_from(record: Record, needed: Iterable[Record]) -> bool:
    """Whether a run was given the very files that those runs made."""
    made = {(run.job, each.name, each.sha256) for run in needed for each in run.artifacts}
    return made == {(each.job, each.name, each.sha256) for each in record.inputs}


def agenda(
    unit: Unit, chosen: Sequence[Cell], runners: Collection[str], *, resume: bool
) -> dict[str, Result]:
    """The chosen cells and those that they need, each after its needs."""
    results: dict[str, Result] = {}
    names = {cell.name for cell in chosen}
    paths = describe_machine(unit.site.workspace.project.root).paths

    def earlier(cell: Cell) -> Staged | None:
        plan = unit.task(cell).plan
        staged = unit.staging.newest(plan)
        if staged is None or staged.record.status != "passed" or fault_of(staged.record):
            return None
        record = staged.record
        is_same = (
            is_same_code(record.source, unit.source)
            and variables_hash(record, record.machine.paths) == variables_hash(plan, paths)
            and [step.run for step in record.steps] == [step.run for step in plan.steps]
        )
        # Another worker's cell may differ in that worker's own settings.
        is_fit = is_same if cell.name in names else is_same_code(record.source, unit.source)
        return staged if is_fit and staged.is_whole() else None

    def add(cell: Cell) -> Result:
        if cell.name in results:
            return results[cell.name]
        unit.task(cell)  # so that a bad cell is found before any runs
        result = Result(cell=cell)
        staged = earlier(cell) if resume or cell.name not in names else None
        if staged is None or cell.name in names:
            needed = [add(unit.cells[name]).record for name in cell.needs]
            if staged and not (
                all(needed) and had_inputs_from(staged.record, filter(None, needed))
            ):
                staged = None
        if staged:
            result = replace(result, record=staged.record, folder=staged.folder, staged=staged)
            result = replace(result, status="passed", reused=True, note="from an earlier run")
        elif cell.runner not in (DEFAULT_RUNNER, *runners):
            result = replace(result, status="skipped", note=f"it needs --runner {cell.runner}")
        results[cell.name] = result
        return result

    for cell in chosen:
        add(cell)
    return results
