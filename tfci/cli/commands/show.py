"""tfci show"""

from pathlib import Path

from tfci.cli import views
from tfci.cli.invocation import Invocation
from tfci.store.runs import RunFolder, read_record, record_at


def execute(invocation: Invocation) -> int:
    console, wanted = invocation.console, invocation.options.run
    # A file needs no project around it.
    path = ("/" in wanted or "." in wanted) and record_at(Path(wanted))
    path = path or invocation.store.find(wanted)
    record = read_record(path)
    if console.json_mode:
        console.json(record)
    elif invocation.options.log:
        with RunFolder(path.parent).log.open("rb") as log:
            while block := log.read(1 << 20):
                console.out.write_bytes(block)
    else:
        views.print_inputs(console.out, record)
        if record.status != "passed":
            views.print_end_of_log(console.out, RunFolder(path.parent).log)
        views.print_outcome(console.out, record, path.parent)
        for warning in record.warnings:
            console.warning(warning)
        if record.error:
            console.problem(record.error.message, record.error.hint)
    return 0
