"""tfci check"""

from tfci.cli.console import Console
from tfci.cli.options import BaseOptions, positional
from tfci.jobs.check import check
from tfci.model.phrases import first_few
from tfci.session import Session
from tfci.util.errors import UsageError


class Options(BaseOptions):
    name: str | None = positional("MATRIX", "default: all", nargs="?")


def execute(options: Options, session: Session, console: Console) -> int:
    report = check(session, options.name)
    for warning in report.warnings:
        console.warning(warning)
    for each in report.problems:
        console.problem(f"{each.message}\n  in {first_few(each.cells)}", each.hint)
    console.out.line(f"checked {report.cells} cell(s): {len(report.problems) or 'no'} problem(s)")
    console.json(report)
    return UsageError.exit_code if report.problems else 0
