"""A whole search over a Subject."""

from msgspec import Struct

from tfci.search.journal import Journal
from tfci.search.report import Report, Reporting
from tfci.search.search import PATIENCE, Finding, Search
from tfci.search.subject import Subject
from tfci.search.trials import OutOfTrials, Trials, TrialWatcher
from tfci.store.runs import Store


class SearchOptions(Struct, frozen=True, kw_only=True):
    repeat: int | None = None
    max_trials: int | None = None
    any_message: bool = False


def inquire(subject: Subject, store: Store, watcher: TrialWatcher, limits: SearchOptions) -> Report:
    journal = Journal(store, subject.key)
    trials = Trials(subject, journal, watcher, limits.max_trials, limits.any_message)

    def begin() -> Search:
        search = Search(subject.history, len(subject.factors), trials.result_of, limits.repeat)
        trials.left = lambda: search.trials_left
        return search

    search = begin()
    try:
        found = search.conclude(1 if limits.repeat == 1 else max(PATIENCE, limits.repeat or 0))
        # A test may fail only after others have run.
        if not isinstance(found, Finding) and trials.widen():
            search = begin()
            found = search.conclude(1)
    except OutOfTrials:
        return Reporting(subject, trials, search).unfinished()
    journal.close()
    reporting = Reporting(subject, trials, search)
    return reporting.of(found) if isinstance(found, Finding) else reporting.without_a_cause(found)
