"""tfci why"""

from tfci.cli.invocation import Invocation
from tfci.cli.replaying import consent_of, home_of, settings_of
from tfci.cli.searching import TrialReporter, search
from tfci.replay.adapt import ReplayOptions
from tfci.replay.original import Original
from tfci.search.two_runs import two_runs
from tfci.store.records import read_record
from tfci.util.errors import UsageError


def execute(invocation: Invocation) -> int:
    options = invocation.options
    if options.good == options.bad == "-":
        raise UsageError("standard input can hold only one of the runs", "put the other in a file.")
    choices = ReplayOptions(here=options.here, settings=settings_of(invocation), job=options.job)
    consent = consent_of(invocation, options.good, options.bad)
    good, bad = (_located(invocation, each) for each in (options.good, options.bad))
    _refuse_without_a_failure(good, bad)
    reporter = TrialReporter(invocation.console)
    with two_runs(good, bad, choices, home_of(invocation), reporter, consent) as subject:
        is_outside_git = subject.clone is None
        return search(invocation, subject, reporter, *(["--here"] if is_outside_git else []))


def _located(invocation: Invocation, wanted: str) -> Original:
    """`last` passes over trials, so that the same command resumes a search."""
    for run in invocation.store.runs() if wanted == "last" else ():
        if not read_record(run.record_file).is_trial:
            wanted = run.id
            break
    return invocation.locator.original(wanted, invocation.options.job)


def _refuse_without_a_failure(good: Original, bad: Original) -> None:
    first, second = (each.recipe.outcome and each.recipe.outcome.status for each in (good, bad))
    if second == "passed":
        raise UsageError(
            "BAD passed, so there is no failure to explain",
            "the run that failed comes second: swap them."
            if first == "failed"
            else "`tfci diff` shows what differs between any two runs.",
        )
