"""tfci show"""

from tfci.cli import views
from tfci.cli.invocation import Invocation
from tfci.model.errors import UsageError


def execute(invocation: Invocation) -> int:
    console = invocation.console
    original, record = invocation.recorded(invocation.options.run)
    folder = original.folder
    if console.json_mode:
        console.json(record)
    elif invocation.options.log:
        if folder is None or not folder.log.is_file():
            raise UsageError("this record came without its log", "give the run's bundle.")
        with folder.log.open("rb") as log:
            while block := log.read(1 << 20):
                console.out.write_bytes(block)
    else:
        views.print_inputs(console.out, record)
        if folder and record.status != "passed":
            views.print_end_of_log(console.out, folder.log)
        views.print_outcome(console.out, record, folder.path if folder else None)
        for warning in record.warnings:
            console.warning(warning)
        views.print_ending(console, record)
    return 0
