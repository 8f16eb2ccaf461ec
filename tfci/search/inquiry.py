"""A whole search over a Subject, and then within the causes that have parts."""

import math

from msgspec import Struct
from msgspec.structs import replace

from tfci.inputs.factor import Cause
from tfci.search.journal import Journal
from tfci.search.report import Report, Reporting
from tfci.search.search import PATIENCE, Finding, Search, State
from tfci.search.subject import Subject
from tfci.search.trials import OutOfTrials, Trials, TrialWatcher
from tfci.store.runs import Store
from tfci.util.errors import TfciError, WorkerLost


class SearchOptions(Struct, frozen=True, kw_only=True):
    repeat: int | None = None
    max_trials: int | None = None
    any_message: bool = False
    deadline: float = math.inf  # of the monotonic clock; no trial starts after it


def inquire(subject: Subject, store: Store, watcher: TrialWatcher, limits: SearchOptions) -> Report:
    inquiry = _Inquiry(store, watcher, limits)
    report, finding = inquiry.search(subject)
    if finding:
        for number in finding.without:
            report = inquiry.within(subject, finding.failing, number, report)
    for journal in inquiry.journals if report.conclusion != "unfinished" else ():
        journal.close()
    return report


class _Inquiry(Struct, frozen=True):
    _store: Store
    _watcher: TrialWatcher
    _limits: SearchOptions
    journals: list[Journal] = []

    def within(self, subject: Subject, failing: State, number: int, report: Report) -> Report:
        cause = subject.factors[number].cause
        try:
            for inner in subject.within(failing, number) if cause in report.causes else ():
                self._watcher.notice(f"the cause is in {cause.label}, so the search goes on there.")
                report = _narrowed(report, cause, self.search(inner, report)[0], inner)
                if cause not in report.causes:
                    break
        except WorkerLost:  # the same command goes on from here
            raise
        except TfciError as error:  # what was found so far still holds
            self._watcher.notice(f"cannot search within {cause.label}: {error.message}.")
        return report

    def search(
        self, subject: Subject, before: Report | None = None
    ) -> tuple[Report, Finding | None]:
        limits = self._limits
        done, resumed = (before.trials, before.resumed) if before else (0, 0)
        most = limits.max_trials and limits.max_trials - (done - resumed)
        self.journals.append(journal := Journal(self._store, subject.key))
        trials = Trials(subject, journal, self._watcher, most, limits.any_message, done)
        trials.deadline = limits.deadline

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
            return Reporting(subject, trials, search).unfinished(), None
        reporting = Reporting(subject, trials, search)
        if isinstance(found, Finding):
            return reporting.of(found), found
        return reporting.without_a_cause(found), None


def _narrowed(outer: Report, cause: Cause, inner: Report, within: Subject) -> Report:
    """The outer cause stands, unless the search within it has found less."""
    outer = replace(
        outer,
        trials=outer.trials + inner.trials,
        resumed=outer.resumed + inner.resumed,
        runs=[*outer.runs, *(replace(each, within=cause.name) for each in inner.runs)],
        flaky=outer.flaky or inner.flaky,
    )
    others = [each for each in outer.causes if each != cause]
    if inner.conclusion == "unfinished":
        suspects = [*others, *(_as_part_of(cause, each, inner) for each in inner.suspects)]
        return replace(outer, conclusion="unfinished", causes=[], context=[], suspects=suspects)
    # Its bad end is the very state that had failed before.
    if inner.conclusion == "flaky" or (not inner.causes and inner.bad.passed):
        tallies = {"good": inner.good, "bad": inner.bad}
        unknown = dict.fromkeys(("failing_run", "passing_run", "confidence"))
        return replace(
            outer, conclusion="flaky", flaky=True, causes=[], context=[], **tallies, **unknown
        )
    if not inner.causes or len(inner.causes) == len(within.factors):
        return outer
    return replace(
        outer,
        conclusion=outer.conclusion if inner.conclusion == "found" else inner.conclusion,
        causes=[*others, *(_as_part_of(cause, each, inner) for each in inner.causes)],
        context=[*outer.context, *inner.context],
        failing_run=inner.failing_run,
        passing_run=inner.passing_run,
        unexplained=inner.unexplained,
        confidence=min(outer.confidence or 0, inner.confidence or 0),
        good=inner.good,
        bad=inner.bad,
    )


def _as_part_of(whole: Cause, part: Cause, inner: Report) -> Cause:
    if part.kind != "commit":
        return part
    commits = {each.id: each.commit for each in inner.runs}
    good, bad = (
        commits.get(each) if each else None for each in (inner.passing_run, inner.failing_run)
    )
    lacking = ", a fix that BAD lacks" * (part.bad is None)
    return replace(
        whole,
        good=good or whole.good,
        bad=bad or whole.bad,
        commits=part.commits,
        details=part.details or (f"{part.bad or part.good}{lacking}",),
    )
