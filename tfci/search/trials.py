"""Running a state as a trial, and reading its result."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.plan import Narrowing, Plan
from tfci.model.record import Record
from tfci.run.recipes import recipe_of
from tfci.search.evidence import TrialResult
from tfci.search.journal import Journal
from tfci.search.search import State
from tfci.search.subject import Subject
from tfci.search.symptom import Symptom, symptom_of
from tfci.util.errors import InfrastructureError, TfciError, WorkerLost
from tfci.util.fingerprint import fingerprint

_MISSED = "it did not get to the failing targets, so the whole job runs"


class Trial(Struct, frozen=True, kw_only=True):
    state: State
    record: Record | None  # None if the state cannot be set up
    result: TrialResult
    reason: str = ""  # why it is skipped
    is_recalled: bool = False


class TrialWatcher(Protocol):
    def notice(self, text: str) -> None: ...

    def trial_started(self, number: int, left: int, what: str) -> None: ...

    def trial_ended(self, trial: Trial) -> None: ...


class OutOfTrials(Exception):
    pass


class Trials:
    def __init__(
        self,
        subject: Subject,
        journal: Journal,
        watcher: TrialWatcher,
        most: int | None,
        loose: bool,
        before: int = 0,
    ) -> None:
        """`loose` disregards a failure's messages. `before` counts an outer search's trials."""
        self._before = before
        self.done: list[Trial] = []
        self.deadline = math.inf
        self.left: Callable[[], int] = lambda: 1
        self._subject, self._journal, self._watcher, self._most = subject, journal, watcher, most
        self._good = State(subject.history.good)
        self._bad = State(subject.history.bad, frozenset(range(len(subject.factors))))
        self._loose = loose
        self._words_are_known = False
        self._has_failed = False  # here, and not only in the original
        self.symptom = self._in_the_originals()
        recipe = subject.bad and subject.bad.recipe
        self.only: tuple[Narrowing, ...] = (recipe.only or recipe.failed_only) if recipe else ()
        self._may_narrow = True

    def _in_the_originals(self) -> Symptom | None:
        if not (bad := symptom_of(self._subject.bad)) or not bad.marks:
            return None
        good = symptom_of(self._subject.good, by_tails=bad.by_tails)
        return self._loosened(_what_is_new(bad, good) if good else bad)

    def _loosened(self, symptom: Symptom) -> Symptom:
        return symptom.in_any_words if self._loose else symptom

    def widen(self) -> bool:
        """Goes on with the whole job, if no narrowed trial has shown the failure."""
        narrowed = [each for each in self.done if each.record and each.record.narrowed_to]
        if not narrowed or any(each.result == "bad" for each in narrowed):
            return False
        self.only, self._may_narrow = (), False
        return True

    def result_of(self, state: State) -> TrialResult:
        trial = self._try(state, self.only)
        if self.only and trial.result == "skip" and trial.reason == _MISSED:
            trial = self._try(state, ())
        if not self._words_are_known and self._differs_only_in_words(trial):
            number = len(self.done) - 1
            self._compare_words(trial)
            return self.done[number].result
        return trial.result

    def _differs_only_in_words(self, trial: Trial) -> bool:
        if trial.result != "skip" or not self.symptom or not trial.record:
            return False
        if _failed_download(trial.record):
            return False
        return self.symptom.in_any_words.shows_in(trial.record)

    def _compare_words(self, trial: Trial) -> None:
        """Messages that differ between two runs of the bad end cannot tell failures apart."""
        assert self.symptom and trial.record
        first = Symptom.of_record(trial.record) if trial.state == self._bad else self.symptom
        again = self._try(self._bad, self.only).record
        if again is None or not first.in_any_words.shows_in(again):
            return
        self._words_are_known = True
        if not first.shows_in(again):
            self._loose, self.symptom = True, self.symptom.in_any_words
            self._watcher.notice(
                "BAD's messages change from run to run, so tfci ignores them when it compares "
                "failures."
            )
            for number, each in enumerate(self.done):
                if self._differs_only_in_words(each):
                    self.done[number] = replace(each, result="bad", reason="")

    def _try(self, state: State, only: tuple[Narrowing, ...]) -> Trial:
        causes = sorted(str(self._subject.factors[number].cause) for number in state.factors)
        key = fingerprint(state.commit, causes, only)
        recalled = self._journal.recall(key)
        ran = [each for each in self.done if each.record]
        is_spent = sum(not each.is_recalled for each in ran) == self._most
        if not recalled and (is_spent or time.monotonic() > self.deadline):
            raise OutOfTrials
        what = {self._good: "GOOD", self._bad: "BAD"}.get(state) or self._subject.describe(state)
        self._watcher.trial_started(self._before + len(ran) + 1, self.left() - 1, what)
        try:
            record = recalled or self._run(state, only, key)
        except TfciError as error:
            if state in (self._good, self._bad) or isinstance(error, WorkerLost):
                raise
            trial = Trial(state=state, record=None, result="skip", reason=error.message)
        else:
            result, reason = self._read(state, record)
            trial = Trial(
                state=state, record=record, result=result, reason=reason, is_recalled=bool(recalled)
            )
        self.done.append(trial)
        self._watcher.trial_ended(trial)
        return trial

    def _run(self, state: State, only: tuple[Narrowing, ...], key: str) -> Record:
        run = self._subject.run(state, partial(self._shaped, only))
        record = run.record
        if record.status == "interrupted":
            raise KeyboardInterrupt
        if record.error is None:
            self._journal.note(key, run.folder)
        elif state in (self._good, self._bad):
            raise InfrastructureError(record.error.message, record.error.hint)
        return record

    def _shaped(self, only: tuple[Narrowing, ...], plan: Plan) -> Plan:
        """What comes after the failure need not run, and what a trial builds need not be kept."""
        names = [step.name for step in plan.steps]
        last = self.symptom.step if self.symptom else None
        steps = plan.steps[: names.index(last) + 1] if last in names else plan.steps
        assert plan.replay
        replay = replace(plan.replay, only=only, trial=True)
        return replace(plan, steps=steps, artifact_globs=(), replay=replay)

    def _read(self, state: State, record: Record) -> tuple[TrialResult, str]:
        found = Symptom.of_record(record)
        if found.marks and (failure := _failed_download(record)):
            return "skip", failure
        if state == self._bad and not self._has_failed and found.marks:
            self._learn(record, found)
        if self.symptom is None:
            return ("skip", str(found)) if found.marks else ("good", "")
        if state == self._good and not any(each.state == state for each in self.done):
            self.symptom = _what_is_new(self.symptom, self.symptom.of(record))
        result, reason = self.symptom.read(record)
        is_narrowed = record.narrowed_to and record.error is None
        if result != "bad" and is_narrowed and not self.symptom.was_tried_in(record):
            return "skip", _MISSED
        if result == "good" and (doubt := self._subject.not_taken(state, record)):
            return "skip", doubt
        return result, reason

    def _learn(self, record: Record, found: Symptom) -> None:
        """The bad end's first failure here is known in full, as that in a log is not."""
        if self.symptom and not self.symptom.shows_in(record):
            return
        self._has_failed = True
        if self.symptom and self.symptom.tests:
            again = self.symptom.shared_with(self.symptom.of(record)).tests
            found = replace(found, marks=frozenset(m for m in found.marks if m.what in again))
        if found.marks:
            self.symptom = self._loosened(found)
        if self._may_narrow:
            self.only = self.only or recipe_of(record, record.machine).failed_only


def _failed_download(record: Record) -> str | None:
    """Its failure may look just like the one that is searched for."""
    misses = (each for each in record.unrecorded_requests if each.failed and not each.is_upload)
    return next((f"{each.url}: {each.reason}" for each in misses), None)


def _what_is_new(bad: Symptom, good: Symptom) -> Symptom:
    """The good end may have failures of its own."""
    new = bad.less(good)
    return new if new.marks else bad
