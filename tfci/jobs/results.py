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

    @property
    def record(self) -> Record | None:
        return self.run.record if self.run else None


def result_of(run: Run, cell: Cell | None = None) -> CellResult:
    """A run outside any matrix is a cell of its own."""
    record = run.record
    values = dict(zip(record.envs, record.envs, strict=True))
    cell = cell or Cell(job=record.job, values=values, selection=",".join(record.envs))
    failed = next((f"in step '{s.name}'" for s in record.steps if s.status == "failed"), "")
    note = record.error.message if record.error else failed
    return CellResult(cell=cell, status=record.status, note=note, run=run)


def overall(results: Iterable[CellResult]) -> Status:
    """A required cell that could not run has not passed, but says nothing against the code."""
    statuses = {each.status for each in results if not each.cell.optional}
    if "failed" in statuses:
        return "failed"
    return "passed" if statuses <= {"passed"} else "error"
