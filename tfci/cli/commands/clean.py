"""tfci clean"""

from tfci.clean.cleaner import Cleaner, CleanOptions
from tfci.cli.console import Console
from tfci.cli.options import BaseOptions, option, switch
from tfci.cli.values import count, size
from tfci.model import phrases
from tfci.session import Session
from tfci.util.codec import narrowed
from tfci.util.errors import UsageError


class Options(BaseOptions):
    caches: bool = switch("also toolchains, downloads, clones and all other caches")
    records: bool = switch("also this checkout's records")
    all_checkouts: bool = switch("with --records, those of every checkout")
    staging: str | None = option(
        "FOLDER", "also the runs staged there; by default, in this checkout's", nargs="?", const=""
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
    cleaner, removed = Cleaner(session, narrowed(options, CleanOptions)), []
    for name in cleaner.remove():
        console.out.line("would remove " if options.dry_run else "removed ", name)
        removed.append(name)
    if cleaner.in_use:
        console.notice(f"{len(cleaner.in_use)} item(s) stay, because they are in use.")
    elif not removed:
        console.notice("nothing to remove.")
    if cleaner.usage:
        console.out.line(f"That leaves {phrases.size(cleaner.usage.total)}.")
    left = {"in_use": [*map(str, cleaner.in_use)], "size": cleaner.usage and cleaner.usage.total}
    console.json({"removed": removed, "dry_run": options.dry_run, **left})
    return 0
