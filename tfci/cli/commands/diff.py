"""tfci diff"""

from tfci.cli.console import Console, status_span
from tfci.cli.options import RUN, BaseOptions, positional, switch
from tfci.cli.views import replays, runs
from tfci.model import phrases
from tfci.replay.comparison import compare, with_surroundings
from tfci.replay.locate import Locator
from tfci.replay.log_diff import has_log, log_diff
from tfci.session import Session
from tfci.util.errors import UsageError


class Options(BaseOptions):
    a: str = positional("A", RUN)
    b: str = positional("B", "the same for the other run")
    logs: bool = switch("also show how the logs differ, without times, paths and ids")


def execute(options: Options, session: Session, console: Console) -> int:
    (a, first), (b, second) = map(Locator(session).recorded, (options.a, options.b))
    found = compare(a, b, [session.repository] if session.repository else [])
    reasons: list[str] = []
    if a.recipe.outcome != b.recipe.outcome:
        found, reasons = with_surroundings(a, b, found, ("A", "B"))
    for side, run in (("A", a), ("B", b)):
        if options.logs and not has_log(run):
            raise UsageError(f"{side} came without its log", "give the run's bundle.")
    logs = log_diff(a, b) if options.logs else None
    if console.json_mode:
        document = {"a": first.id, "b": second.id, "differences": found, "likely_reasons": reasons}
        console.json(document if logs is None else document | {"logs": logs})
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
        console.out.line(
            "\nNothing that tfci records differs, apart from circumstances such as paths."
        )
    replays.print_likely_reasons(console.out, reasons)
    if logs:
        runs.heading(console.out, "Logs (- is A, + is B)")
        replays.print_log_diff(console.out, logs)
    elif options.logs:
        console.out.line("\nThe logs do not differ, apart from times, paths and ids.")
    return 0
