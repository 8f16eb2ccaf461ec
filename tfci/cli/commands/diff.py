"""tfci diff"""

from tfci.cli.console import status_span
from tfci.cli.invocation import Invocation
from tfci.cli.views import replays
from tfci.model import phrases
from tfci.replay.comparison import compare


def execute(invocation: Invocation) -> int:
    console, options = invocation.console, invocation.options
    (a, first), (b, second) = invocation.recorded(options.a), invocation.recorded(options.b)
    found = compare(a, b, [invocation.repository] if invocation.repository else [])
    if console.json_mode:
        console.json({"a": first.id, "b": second.id, "differences": found})
        return 0
    console.out.table(
        [
            (
                (side, "bold cyan"),
                record.id,
                status_span(record.status),
                phrases.headline(record),
            )
            for side, record in (("A", first), ("B", second))
        ]
    )
    replays.print_differences(console.out, found)
    if not found:
        console.out.line("\nNothing that tfci records differs.")
    return 0
