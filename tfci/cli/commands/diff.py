"""tfci diff"""

from tfci.cli.console import Console, status_span
from tfci.cli.options import RUN, BaseOptions, positional
from tfci.cli.views import replays
from tfci.model import phrases
from tfci.replay.comparison import compare
from tfci.replay.locate import Locator
from tfci.session import Session


class Options(BaseOptions):
    a: str = positional("A", RUN)
    b: str = positional("B", "the same for the other run")


def execute(options: Options, session: Session, console: Console) -> int:
    (a, first), (b, second) = map(Locator(session).recorded, (options.a, options.b))
    found = compare(a, b, [session.repository] if session.repository else [])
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
