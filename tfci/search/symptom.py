"""The failure that a search is about, and whether a trial shows it."""

from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.outcome import Outcome, failed_step, failed_tests, failures_of, outcome_of
from tfci.model.record import Record
from tfci.model.tail_signature import tail_signature
from tfci.replay.original import Original
from tfci.search.evidence import TrialResult

WITH_OTHER_MESSAGES = ", but with other messages"
_BUILD_ERROR = "a build error"


class Mark(NamedTuple):
    """One thing that went wrong."""

    what: str  # a test's label, or how the step ended
    how: str | None = None  # a signature; None stands for any
    is_test: bool = False

    def matches(self, other: "Mark") -> bool:
        return self.what == other.what and self.how in (None, other.how)


class Symptom(Struct, frozen=True):
    """Any one of its marks counts, since several tests may have several causes."""

    step: str | None
    marks: frozenset[Mark]
    by_tails: bool = False  # whether it is of an older record, whose signatures are others

    @classmethod
    def of_outcome(cls, outcome: Outcome) -> "Symptom":
        marks = [
            Mark(t.label, (t.message or t.how) if t.status == "failed" else t.status, True)
            for t in outcome.tests
        ]
        limit, signature = outcome.limit_hit, outcome.signature
        if not marks and outcome.step:
            ending = f"its {limit} limit" if limit else f"exit code {outcome.exit_code}"
            marks = [Mark(ending, signature.message if signature else outcome.how)]
        return cls(outcome.step, frozenset(marks), by_tails=signature is None and not limit)

    @classmethod
    def of_record(cls, record: Record, *, by_tails: bool = False) -> "Symptom":
        """It has no marks unless the run failed."""
        outcome, step = outcome_of(record, by_tails=by_tails), failed_step(record)
        if outcome is None or step is None:
            return cls(None, frozenset())
        if step.limit_hit:
            return cls.of_outcome(outcome)
        by_tails = outcome.signature is None
        tests = tuple(failed_tests(record, step.name, by_tails=by_tails))
        symptom = cls.of_outcome(replace(outcome, tests=tests))
        errors = {
            Mark(
                _BUILD_ERROR,
                tail_signature(each.tail or "")
                if by_tails or not each.excerpt
                else each.excerpt.signature.message,
            )
            for each in failures_of(record)
            if each.kind == "build" and each.name
        }
        return replace(symptom, marks=symptom.marks | errors)

    def of(self, record: Record) -> "Symptom":
        """That of another run, in a form that can be compared with this one."""
        return Symptom.of_record(record, by_tails=self.by_tails)

    @property
    def tests(self) -> set[str]:
        return {mark.what for mark in self.marks if mark.is_test}

    @property
    def in_any_words(self) -> "Symptom":
        return replace(self, marks=frozenset(mark._replace(how=None) for mark in self.marks))

    def __str__(self) -> str:
        if tests := sorted(self.tests):
            return tests[0] + (f" and {len(tests) - 1} more fail" if tests[1:] else " fails")
        step = f"step '{self.step}'" if self.step else "the job"
        return f"{step} ends in {min(mark.what for mark in self.marks)}" if self.marks else "?"

    def shared_with(self, other: "Symptom") -> "Symptom":
        return replace(self, marks=frozenset(filter(other._has, self.marks)))

    def less(self, other: "Symptom") -> "Symptom":
        return replace(self, marks=self.marks - self.shared_with(other).marks)

    def _has(self, wanted: Mark) -> bool:
        return wanted in self.marks or any(map(wanted.matches, self.marks))

    def shows_in(self, record: Record) -> bool:
        found = self.of(record)
        was_renamed = all(step.name != self.step for step in record.steps)
        return (was_renamed or found.step == self.step) and bool(self.shared_with(found).marks)

    def read(self, record: Record) -> tuple[TrialResult, str]:
        """With the reason, for a skip."""
        if record.error:
            return "skip", record.error.message
        if self.shows_in(record):
            return "bad", ""
        passed = {test.label for test in record.tests if test.status in ("passed", "flaky")}
        passed -= Symptom.of_record(record).tests
        step = failed_step(record)
        # A step that always runs may pass only because an earlier one left it nothing to do.
        before = takewhile(lambda each: each is not step, record.steps)
        got_past_it = any(s.name == self.step and s.status in ("passed", "flaky") for s in before)
        has_only_tests = self.marks and all(mark.is_test for mark in self.marks)
        if step is None or got_past_it or (has_only_tests and self.tests <= passed):
            return "good", ""
        if self.in_any_words.shows_in(record):
            return "skip", f"{Symptom.of_record(record)}{WITH_OTHER_MESSAGES}"
        return "skip", str(Symptom.of_record(record))

    def was_tried_in(self, record: Record) -> bool:
        """A narrowed run can miss its targets, as where a commit's scripts are others."""
        if self.tests:
            return bool(self.tests & {test.label for test in record.tests})
        is_placed = all(error.label for error in record.build_errors)
        return bool(record.bazel_calls) and (is_placed or record.status == "passed")


def symptom_of(original: Original | None, *, by_tails: bool = False) -> Symptom | None:
    if original is None or original.recipe.outcome is None:
        return None
    if original.record:
        return Symptom.of_record(original.record, by_tails=by_tails)
    return Symptom.of_outcome(original.recipe.outcome)
