"""tfci why"""

from msgspec.structs import replace

from tfci.cli.console import Console
from tfci.cli.options import positional, switch
from tfci.cli.replay_options import ChangeOptions
from tfci.cli.searching import SearchFlags, TrialReporter, search
from tfci.cli.worker_options import suggest_workers
from tfci.replay.options import ReplayOptions
from tfci.search.two_runs import two_runs
from tfci.session import Session
from tfci.util.errors import UsageError


class Options(SearchFlags, ChangeOptions):
    good: str = positional("GOOD", "a run that passed, in any form that repro takes")
    bad: str = positional("BAD", "a run that failed")
    here: bool = switch("use this checkout's files, and search only the rest")


def execute(options: Options, session: Session, console: Console) -> int:
    if options.good == options.bad == "-":
        raise UsageError("standard input can hold only one of the runs", "put the other in a file.")
    changes = ReplayOptions(here=options.here, settings=options.settings, job=options.job)
    consent = options.consent(console, options.good, options.bad)
    consent.on_new_lacks = lambda lacks: suggest_workers(lacks, options, session, console)
    session = replace(session, reporter=TrialReporter(console))
    with (
        options.placed(session) as session,
        two_runs(session, options.good, options.bad, changes, consent) as subject,
    ):
        return search(subject, options, session, console)
