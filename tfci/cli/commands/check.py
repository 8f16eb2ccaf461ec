"""tfci check"""

from tfci.cli.invocation import Invocation
from tfci.config.matrix import Cell
from tfci.jobs.check import check
from tfci.jobs.matrix_run import cells_of
from tfci.model.phrases import first_few
from tfci.util import clock
from tfci.util.errors import UsageError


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
    findings, warnings = check(workspace, cells, clock.today())

    for warning in warnings:
        console.warning(warning)
    for each in findings:
        console.problem(f"{each.message}\n  in {first_few(each.cells)}", each.hint)
    console.out.line(f"checked {len(cells)} cell(s): {len(findings) or 'no'} problem(s)")
    console.json({"cells": len(cells), "problems": findings, "warnings": warnings})
    return UsageError.exit_code if findings else 0
