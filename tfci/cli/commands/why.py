"""tfci why"""

from msgspec.structs import replace

from tfci.cli.console import Console
from tfci.cli.options import option, positional, switch
from tfci.cli.replay_options import ChangeOptions
from tfci.cli.searching import SearchFlags, TrialReporter, search
from tfci.cli.worker_options import suggest_workers
from tfci.config.fields import DURATION_HINT, parse_duration
from tfci.replay.options import ReplayOptions
from tfci.search.kept_report import keep
from tfci.search.two_runs import two_runs
from tfci.session import Session
from tfci.util.errors import UsageError

DEFAULT_BUDGET = "30m"


class Options(SearchFlags, ChangeOptions):
    good: str | None = positional(
        "GOOD",
        "a run that passed, in any form that repro takes; with --new, a dashboard, or a "
        "checkout, folder or bucket with runs (default: this checkout)",
        nargs="?",
    )
    bad: str | None = positional("BAD", "a run that failed", nargs="?")
    here: bool = switch("use this checkout's files, and search only the other differences")
    new: bool = switch("search each new failure that a dashboard shows")
    budget: str | None = option(
        "TIME", f"with --new, start no trial run after this long (default: {DEFAULT_BUDGET})"
    )
    branch: str | None = option("NAME", "with --new, the branch, if it is not the default one")


def execute(options: Options, session: Session, console: Console) -> int:
    session = replace(session, reporter=TrialReporter(console))
    if options.new:
        from tfci.cli.new_failures import search_new_failures

        return search_new_failures(options, _budget(options), session, console)
    good, bad = _two_runs_in(options)
    changes = ReplayOptions(here=options.here, settings=options.settings, job=options.job)
    consent = options.consent(console, good, bad)
    consent.on_new_lacks = lambda lacks: suggest_workers(lacks, options, session, console)
    with (
        options.placed(session) as session,
        two_runs(session, good, bad, changes, consent) as subject,
    ):
        report, document = search(subject, options, session, console)
        # With other files or variables, the trials were not about those two runs.
        if not options.here and not options.settings:
            keep(report, subject, session.store)
    console.json(document)
    return 0 if report.causes else 1


def _two_runs_in(options: Options) -> tuple[str, str]:
    if options.budget or options.branch:
        raise UsageError("--budget and --branch are for --new", "add --new.")
    if options.good is None or options.bad is None:
        raise UsageError("`tfci why` takes two runs, GOOD and BAD", "give both, or use --new.")
    if options.good == options.bad == "-":
        raise UsageError("standard input can hold only one of the runs", "put the other in a file.")
    return options.good, options.bad


def _budget(options: Options) -> int:
    if options.bad or options.here or options.set or options.job:
        raise UsageError(
            "--new searches runs as they were recorded, and finds them itself",
            "give it at most one dashboard, checkout, folder or bucket, and none of --here, "
            "--set and --job.",
        )
    if (seconds := parse_duration(options.budget or DEFAULT_BUDGET)) is None:
        raise UsageError(f"--budget: '{options.budget}' is not a time", DURATION_HINT)
    return seconds
