"""tfci check"""

from datetime import datetime, timezone

from tfci.cli.invocation import Invocation
from tfci.config.matrix import Cell
from tfci.model.errors import UsageError
from tfci.release.check import check
from tfci.release.tasks import cells_of

_MOST_CELLS_NAMED = 3


def execute(invocation: Invocation) -> int:
    console, workspace, name = invocation.console, invocation.workspace, invocation.options.name
    defined = workspace.jobs
    cells = {
        f"{matrix}/{cell.name}": cell
        for matrix in ([name] if name else defined.matrices)
        for cell in cells_of(workspace, matrix)
    }
    for job in () if name else defined.jobs:
        cells[job] = Cell(job=job, values={}, selection=defined.default)
    findings, warnings = check(workspace, cells, datetime.now(timezone.utc).date())

    for warning in warnings:
        console.warning(warning)
    for each in findings:
        more = len(each.cells) - _MOST_CELLS_NAMED
        where = ", ".join(each.cells[:_MOST_CELLS_NAMED]) + (
            f" and {more} more" if more > 0 else ""
        )
        console.problem(f"{each.message}\n  in {where}", each.hint)
    console.out.line(f"checked {len(cells)} cell(s): {len(findings) or 'no'} problem(s)")
    console.json({"cells": len(cells), "problems": findings, "warnings": warnings})
    return UsageError.exit_code if findings else 0
