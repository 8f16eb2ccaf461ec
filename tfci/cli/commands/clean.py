"""tfci clean"""

from collections.abc import Iterable, Iterator

from msgspec.structs import asdict

from tfci.clean.cleaner import Cleaner, CleanOptions, CleanReport
from tfci.cli.console import Console
from tfci.cli.options import option, switch
from tfci.cli.values import count, size
from tfci.cli.worker_options import WorkerOption
from tfci.model import phrases
from tfci.session import Session
from tfci.util.codec import narrowed
from tfci.util.errors import UsageError
from tfci.workers.messages import Clean


class Options(WorkerOption):
    caches: bool = switch("also toolchains, downloads, clones and all other caches")
    records: bool = switch(
        "also this checkout's records; on a worker, the results that were not fetched"
    )
    all_checkouts: bool = switch("with --records, those of every checkout")
    staging: str | None = option(
        "FOLDER",
        "also the runs kept in FOLDER for `tfci publish` (default: this checkout's staging folder)",
        nargs="?",
        const="",
    )
    max_size: int | None = option(
        "SIZE", "keep what was used last, up to a total such as 20G; implies --caches", type=size
    )
    days: int | None = option(
        "N", "keep what was used in the last N days; implies --caches", type=count
    )
    dry_run: bool = switch("list it all and remove nothing")


def execute(options: Options, session: Session, console: Console) -> int:
    if options.all_checkouts and not options.records:
        raise UsageError("--all-checkouts is for --records", "add --records.")
    if options.on is not None and options.staging is not None:
        raise UsageError("a worker has no staging folder to clean", "leave out --staging or --on.")

    def shown(names: Iterable[str]) -> Iterator[str]:
        for name in names:
            console.out.line("would remove " if options.dry_run else "removed ", name)
            yield name

    wanted = narrowed(options, CleanOptions)
    with options.worker(session) as worker:
        if worker:
            report = worker.connection.ask(Clean(asdict(wanted)), CleanReport)
            list(shown(report.removed))
        else:
            cleaner = Cleaner(session, wanted)
            report = cleaner.report([*shown(cleaner.remove())])
    if report.in_use:
        console.notice(f"{len(report.in_use)} item(s) stay, because they are in use.")
    elif not report.removed:
        console.notice("nothing to remove.")
    if report.size is not None:
        console.out.line(f"That leaves {phrases.size(report.size)}.")
    console.json(report)
    return 0
