"""A search's report, from what it found."""

from collections import Counter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tfci.inputs.factor import Cause
from tfci.replay.likely_reasons import likely_reasons
from tfci.replay.log_diff import has_log, log_diff
from tfci.search.evidence import TrialResult
from tfci.search.machines import MachineFact, machine_differences
from tfci.search.search import Finding, NoCause, Search, State
from tfci.search.subject import Subject
from tfci.search.trials import Trial, Trials

Conclusion = Literal["found", "range", "unfinished"] | NoCause
_MOST_HEADLINES = 20
_MOST_LOG_LINES = 30


class Tally(Struct, frozen=True, kw_only=True):
    failed: int
    passed: int
    runs: int  # skipped ones too


class TrialRun(Struct, frozen=True, kw_only=True):
    id: str | None
    commit: str | None
    taken: list[str]  # from the bad run
    result: str
    reason: str
    within: str | None = None  # the repository or toolchain whose part it tries


class Report(Struct, frozen=True, kw_only=True):
    conclusion: Conclusion
    symptom: str | None
    tests: list[str] = []  # those in the symptom
    causes: list[Cause] = []
    context: list[Cause] = []  # the causes cannot run without these
    suspects: list[Cause] = []  # if it is unfinished
    failing_run: str | None = None
    passing_run: str | None = None
    unexplained: list[str] = []  # tests that the causes do not break
    confidence: float | None = None
    flaky: bool
    good: Tally  # of the ends; with causes, of the states without and with them
    bad: Tally
    machines: list[MachineFact] | None = None  # only of two runs whose ends were not confirmed
    likely_reasons: list[str] = []  # beside the recorded inputs
    logs: list[str] = []  # without a cause, the start of how the two runs' logs differ
    unmatched: list[str]
    trials: int
    resumed: int
    runs: list[TrialRun]


class Reporting(Struct, frozen=True):
    _subject: Subject
    _trials: Trials
    _search: Search

    def of(self, finding: Finding) -> Report:
        factors, failing = self._subject.factors, finding.failing
        decisive = [number for number, result in finding.without.items() if result == "good"]
        causes, context = [], []
        if finding.commits and (finding.before or not decisive):
            causes.append(self._commits(finding))
        elif finding.commits:
            context.append(self._commit(failing.commit))
        for number in finding.without:
            factor = factors[number]
            may_come_along = (
                finding.before if factor.is_from_files else decisive and factor.cause.ecosystem
            )
            (context if may_come_along and number not in decisive else causes).append(factor.cause)
        passing = [*finding.before, *map(failing.without, decisive)] or [self._search.good]
        shown, symptom = self._last(failing, "bad"), self._trials.symptom
        assert shown and shown.record and symptom
        nearest = self._last(passing[0], "good")
        return replace(
            self._report("range" if causes[0].commits[1:] else "found", passing, failing),
            causes=causes,
            context=context,
            failing_run=shown.record.id,
            passing_run=nearest.record.id if nearest and nearest.record else None,
            unexplained=sorted(symptom.less(symptom.of(shown.record)).tests),
            confidence=round(finding.confidence, 4),
            likely_reasons=self._likely_reasons() if causes[0].kind == "image" else [],
        )

    def without_a_cause(self, conclusion: NoCause) -> Report:
        report = self._report(conclusion, [self._search.good], self._search.bad)
        here = next((each.record for each in self._trials.done if each.record), None)
        good, bad = self._subject.good, self._subject.bad
        if good and bad and has_log(good) and has_log(bad):
            report = replace(report, logs=log_diff(good, bad)[:_MOST_LOG_LINES])
        if conclusion != "flaky" and good and bad and here:
            machines = machine_differences(good, bad, here)
            return replace(report, machines=machines, likely_reasons=self._likely_reasons())
        return report

    def _likely_reasons(self) -> list[str]:
        good, bad = self._subject.good, self._subject.bad
        return (
            likely_reasons(good, bad, ("GOOD", "BAD"), is_explained=False) if good and bad else []
        )

    def unfinished(self) -> Report:
        search = self._search
        suspects = [self._subject.factors[number].cause for number in search.open_factors]
        if search.open_commits:
            suspects.insert(0, self._range(search.open_commits))
        return replace(self._report("unfinished", [search.good], search.bad), suspects=suspects)

    def _commits(self, finding: Finding) -> Cause:
        history = self._subject.history
        if not history.bases:
            reason = "the commits before it are not known, since the two have no history in common"
            return replace(self._commit(history.bad), details=(reason,))
        cause = self._range(list(finding.commits))
        return replace(cause, good=cause.bad, bad=None) if finding.is_lacking else cause

    def _commit(self, commit: str) -> Cause:
        headline = self._subject.headline(commit)
        return Cause(kind="commit", name=commit, bad=headline, commits=(commit,))

    def _range(self, commits: list[str]) -> Cause:
        if len(commits) == 1:
            return self._commit(commits[0])
        return Cause(
            kind="commit",
            name=f"{commits[0]}^..{commits[-1]}",
            bad=f"one of {len(commits)} commits",
            details=tuple(map(self._subject.headline, commits[:_MOST_HEADLINES])),
            commits=tuple(commits),
        )

    def _last(self, state: State, result: str) -> Trial | None:
        of_it = [each for each in self._trials.done if each.state == state]
        return next((each for each in reversed(of_it) if each.result == result), None)

    def _report(self, conclusion: Conclusion, passing: list[State], failing: State) -> Report:
        evidence, done, subject = self._search.evidence, self._trials.done, self._subject

        def tally(states: list[State]) -> Tally:
            seen = sum((evidence.counts[each] for each in states), Counter[TrialResult]())
            return Tally(failed=seen["bad"], passed=seen["good"], runs=seen.total())

        runs = [
            TrialRun(
                id=each.record.id if each.record else None,
                commit=each.state.commit or None,
                taken=[subject.factors[n].cause.label for n in sorted(each.state.factors)],
                result=each.result,
                reason=each.reason,
            )
            for each in done
        ]
        return Report(
            conclusion=conclusion,
            symptom=str(self._trials.symptom) if self._trials.symptom else None,
            tests=sorted(self._trials.symptom.tests) if self._trials.symptom else [],
            flaky=evidence.is_flaky,
            good=tally(passing),
            bad=tally([failing]),
            unmatched=[lack.text for lack in subject.lacks],
            trials=sum(each.record is not None for each in done),
            resumed=sum(each.is_recalled for each in done),
            runs=runs,
        )
