"""How each cell of a matrix stands, and the matrix as a whole."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from tfci.config.matrix import Cell
from tfci.model.record import Record, Status
from tfci.store.runs import Run

CellStatus = Status | Literal["waiting", "skipped"]


class CellResult(Struct, frozen=True, kw_only=True):
    cell: Cell
    status: CellStatus = "waiting"
    note: str = ""  # what it is doing, or why it did not pass
    run: Run | None = None
    reused: bool = False  # from an earlier command
    left_out: bool = False  # by --since

    @property
    def record(self) -> Record | None:
        return self.run.record if self.run else None


def result_of(run: Run, cell: Cell | None = None) -> CellResult:
    """A run outside any matrix is a cell of its own."""
    record = run.record
    failed = next((f"in step '{s.name}'" for s in record.steps if s.fails_the_job), "")
    troubled = (s for s in record.steps if s.status in ("failed", "flaky"))
    note = failed or "; ".join(
        f"step '{s.name}' {'failed' if s.status == 'failed' else 'is flaky'}" for s in troubled
    )
    note = record.error.message.partition("\n")[0] if record.error else note
    return CellResult(cell=cell or cell_of(record), status=record.status, note=note, run=run)


def cell_of(record: Record) -> Cell:
    values = dict(zip(record.envs, record.envs, strict=True)) | record.matrix_values
    selection = ",".join(record.envs)
    return Cell(job=record.job, values=values, selection=selection, variables=record.matrix_values)


def overall(results: Iterable[CellResult]) -> Status:
    """A required cell that could not run has not passed, but says nothing against the code."""
    statuses = {each.status for each in results if not (each.cell.optional or each.left_out)}
    if "failed" in statuses:
        return "failed"
    return "passed" if statuses <= {"passed"} else "error"
