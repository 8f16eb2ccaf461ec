"""tfci show"""

import os
from pathlib import Path

from tfci.cli.console import Console, Stream
from tfci.cli.options import RUN, BaseOptions, positional, switch
from tfci.cli.views import runs
from tfci.replay.locate import Locator
from tfci.session import Session
from tfci.util.errors import UsageError
from tfci.util.plain_text import PlainStream

_OBEYS_ITS_LOG = ("GITHUB_ACTIONS", "TEAMCITY_VERSION", "TF_BUILD")  # the last is Azure's


class Options(BaseOptions):
    run: str = positional("RUN", f"{RUN} (default: last)", nargs="?", default="last")
    log: bool = switch("print the run's whole log instead")


def execute(options: Options, session: Session, console: Console) -> int:
    original, record = Locator(session).recorded(options.run)
    folder = original.folder
    if console.json_mode:
        console.json(record)
    elif options.log:
        if folder is None or not folder.log.is_file():
            raise UsageError("this record came without its log", "give the run's bundle.")
        _print_log(console.out, folder.log, is_foreign=original.foreign)
    else:
        runs.print_inputs(console.out, record)
        runs.print_outcome(console.out, record, folder.path if folder else None, with_log=True)
        for warning in record.warnings:
            console.warning(warning)
        runs.print_ending(console, record)
    return 0


def _print_log(out: Stream, path: Path, *, is_foreign: bool) -> None:
    may_steer = is_foreign or any(name in os.environ for name in _OBEYS_ITS_LOG)
    plain = PlainStream() if may_steer and not out.is_file else None
    with path.open("rb") as log:
        while block := log.read(1 << 20):
            out.write_bytes(plain.feed(block) if plain else block)
    out.write_bytes(plain.feed(b"", last=True) if plain else b"")
