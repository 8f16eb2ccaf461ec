"""tfci runs"""

from itertools import islice

from tfci.cli.console import Console, status_span
from tfci.cli.options import BaseOptions, option
from tfci.cli.values import count
from tfci.model import phrases
from tfci.session import Session
from tfci.store.records import read_record
from tfci.util.errors import UsageError


class Options(BaseOptions):
    limit: int | None = option("N", "list only the newest N", "-n", type=count)


def execute(options: Options, session: Session, console: Console) -> int:
    entries, rows = [], []
    for folder in islice(session.store.runs(), options.limit):
        try:
            record = read_record(folder.record_file)
        except UsageError as error:
            console.warning(f"skipped: {error.message}")
            continue
        keys = ("id", "status", "job", "envs", "started", "seconds")
        entries.append(
            {key: getattr(record, key) for key in keys}
            | {"commit": record.source.commit, "trial": record.is_trial}
        )
        rows.append(
            (
                record.id,
                status_span(record.status),
                record.started[:19].replace("T", " ") + " UTC",
                phrases.duration(record.seconds),
                (record.source.commit or "")[:8] + ("+" if record.source.changes else ""),
                phrases.headline(record) + (" (a trial)" if record.is_trial else ""),
            )
        )
    if console.json_mode:
        console.json(entries)
    elif rows:
        console.out.table(rows)
    else:
        console.notice("this checkout has no runs yet. `tfci run JOB` makes one.")
    return 0
