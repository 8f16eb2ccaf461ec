"""tfci fetch"""

from tfci.cli.console import Console
from tfci.cli.options import BaseOptions, positional
from tfci.cli.views import runs
from tfci.model.record import EXIT_CODES
from tfci.session import Session
from tfci.workers.fetch import fetch_runs


class Options(BaseOptions):
    runs: list[str] = positional(
        "RUN", "an id or its start (default: every run whose result is still there)", nargs="*"
    )


def execute(options: Options, session: Session, console: Console) -> int:
    records = []
    for run in fetch_runs(session, options.runs):
        records.append(run.record)
        runs.print_outcome(console.out, run.record, run.folder.path)
        runs.print_ending(console, run.record)
    if not records:
        console.notice("no worker has a result for this checkout.")
    console.json({"runs": records})
    return max((EXIT_CODES[each.status] for each in records), default=0)
