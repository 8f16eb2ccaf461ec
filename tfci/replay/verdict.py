"""Whether a replay reproduced its original, and why."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from tfci.inputs.difference import unequal
from tfci.model.outcome import Outcome, failures_of, outcome_of
from tfci.model.record import GAPS, Record, Signature
from tfci.replay.fit import MissingResource
from tfci.replay.older_outcomes import as_far_as_comparable, doubt_without_excerpts


class Verdict(Struct, frozen=True):
    word: Literal["same", "different", "unknown"]
    reasons: tuple[str, ...]


def judge(
    theirs: Outcome | None,
    replay: Record,
    lacks: Sequence[MissingResource],
    original: Record | None = None,
    *,
    other_code: bool = False,
) -> Verdict:
    ours = outcome_of(replay, by_tails=theirs is not None and theirs.signature is None)
    if theirs is None:
        return Verdict("unknown", ("the original has no outcome to compare with",))
    if ours is None:
        return Verdict("unknown", (f"the replay did not finish: its status is {replay.status}",))
    reasons = tuple(_contrasts(as_far_as_comparable(theirs, replay), ours, other_code))
    reasons = reasons or tuple(_other_steps(theirs, ours, replay))
    starved = ours.limit_hit == "memory" and theirs.limit_hit != "memory"
    if blocking := [x.text for x in lacks if x.needed or (starved and x.is_memory)]:
        return Verdict("unknown", (*blocking, *(reasons or [_likeness(theirs)])))
    if reasons:
        return Verdict("different", reasons)
    failing = {test.label for test in ours.tests}
    for test in replay.tests:
        if test.cached and (ours.status == "passed" or test.label in failing):
            return Verdict("unknown", (f"the result of {test.label} came from a cache",))
    if theirs.signature and ours.signature:
        doubt = _doubt(theirs.signature, ours.signature)
    else:
        doubt = doubt_without_excerpts(theirs, original, replay)
    if doubt:
        return Verdict("unknown", (f"{_likeness(theirs)}, but {doubt}",))
    return Verdict("same", (_likeness(theirs) + _in_what_way(theirs) * bool(failures_of(replay)),))


def compare_outcomes(theirs: Outcome, ours: Outcome, *, other_code: bool) -> Verdict:
    """For two that were both read from their steps' output."""
    reasons = [*_contrasts(theirs, ours, other_code)] or [*_other_failures(theirs, ours)]
    if reasons:
        return Verdict("different", tuple(reasons))
    if theirs.signature and ours.signature and (doubt := _doubt(theirs.signature, ours.signature)):
        return Verdict("unknown", (f"{_likeness(theirs)}, but {doubt.partition(';')[0]}",))
    return Verdict("same", (_likeness(theirs) + _in_what_way(theirs) * bool(theirs.signature),))


def _in_what_way(outcome: Outcome) -> str:
    return ", in the same way" if outcome.tests else ", with the same errors"


def _contrasts(theirs: Outcome, ours: Outcome, other_code: bool) -> Iterator[str]:
    if theirs.status != ours.status:
        yield f"the original {theirs.status}, and the replay {ours.status}"
    elif theirs.status == "passed":
        if theirs.artifacts != ours.artifacts:
            yield "both passed, but their artifacts differ"
        elif theirs.skipped != ours.skipped and None not in (theirs.skipped, ours.skipped):
            yield f"both passed, but {theirs.skipped} tests were skipped, and now {ours.skipped}"
    elif theirs.step not in (None, ours.step):
        yield f"the original failed in step '{theirs.step}', and the replay in '{ours.step}'"
    elif theirs.step and (theirs.limit_hit, theirs.exit_code) != (ours.limit_hit, ours.exit_code):
        yield f"the original {_ending(theirs)}, and the replay {_ending(ours)}"
    elif about_tests := list(_test_contrasts(theirs, ours)):
        yield from about_tests
    elif how := _other_errors(theirs, ours, other_code):
        yield f"step '{ours.step}' failed in both, but {how}"


def _other_steps(theirs: Outcome, ours: Outcome, replay: Record) -> Iterator[str]:
    if theirs.status == "failed" and (theirs.signature is None or replay.narrowed_to):
        return  # all that is known, or asked for, is the one failure
    yield from _other_failures(theirs, ours)


def _other_failures(theirs: Outcome, ours: Outcome) -> Iterator[str]:
    for name, a, b in unequal(theirs.other_failed_steps, ours.other_failed_steps):
        if a and b:
            yield f"step '{name}' failed in both, but in another way"
        else:
            yield f"step '{name}' failed only in the {'original' if a else 'replay'}"


def _other_errors(theirs: Outcome, ours: Outcome, other_code: bool) -> str | None:
    a, b = theirs.signature, ours.signature
    if a is None or b is None:
        return None if theirs.how in (None, ours.how) else "with other errors"
    if "too_long" in (a.gap, b.gap):
        return None
    if a.message != b.message:
        return "with other errors"
    return "at other lines" if a.places != b.places and not other_code else None


def _doubt(a: Signature, b: Signature) -> str | None:
    """Why two failures with one message may still not be the same."""
    if gap := a.gap or b.gap:
        return f"it {GAPS[gap]}"
    if a.places != b.places:
        return "at other lines, which the changes to the source may or may not explain"
    if a.context != b.context:
        return "other lines differ that may be the reason; `tfci diff --logs` shows them"
    return None


def _ending(outcome: Outcome) -> str:
    limit = outcome.limit_hit
    return f"hit its {limit} limit" if limit else f"exited with {outcome.exit_code}"


def _test_contrasts(theirs: Outcome, ours: Outcome) -> Iterator[str]:
    then = {test.label: test for test in theirs.tests}
    now = {test.label: test for test in ours.tests}
    # Each lists only its first few. The signature speaks for the rest.
    ends = [
        each.tests[-1].label for each in (theirs, ours) if 0 < len(each.tests) < each.test_count
    ]
    if ends and theirs.test_count != ours.test_count:
        yield f"{theirs.test_count} tests failed in the original, and now {ours.test_count}"
    for label in sorted(then.keys() | now.keys()):
        if ends and label > min(ends):
            break
        a, b = then.get(label), now.get(label)
        if a is None or b is None:
            yield f"{label} failed only in the {'original' if a else 'replay'}"
        elif (
            a.status != b.status or a.how not in (None, b.how) or a.message not in (None, b.message)
        ):
            yield f"{label} failed in both, but in another way"


def _likeness(outcome: Outcome) -> str:
    if outcome.status == "passed":
        return "both passed" + (", with identical artifacts" if outcome.artifacts else "")
    if outcome.tests:
        more = f" and {outcome.test_count - 1} more" if outcome.test_count > 1 else ""
        return f"{outcome.tests[0].label}{more} failed in both"
    return f"step '{outcome.step}' {_ending(outcome)} in both"
