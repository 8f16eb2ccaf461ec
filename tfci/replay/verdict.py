"""Whether a replay reproduced its original, and why."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from tfci.model.outcome import Outcome, outcome_of
from tfci.model.record import Record
from tfci.replay.fit import MissingResource


class Verdict(Struct, frozen=True):
    word: Literal["same", "different", "unknown"]
    reasons: tuple[str, ...]


def judge(theirs: Outcome | None, replay: Record, lacks: Sequence[MissingResource]) -> Verdict:
    ours = outcome_of(replay)
    if theirs is None:
        return Verdict("unknown", ("the original has no outcome to compare with",))
    if ours is None:
        return Verdict("unknown", (f"the replay did not finish: its status is {replay.status}",))
    reasons = tuple(_contrasts(theirs, ours))
    starved = ours.limit_hit == "memory" and theirs.limit_hit != "memory"
    if blocking := [x.text for x in lacks if x.needed or (starved and x.is_memory)]:
        return Verdict("unknown", (*blocking, *(reasons or [_likeness(theirs)])))
    if reasons:
        return Verdict("different", reasons)
    failing = {test.label for test in ours.tests}
    for test in replay.tests:
        if test.cached and (ours.status == "passed" or test.label in failing):
            return Verdict("unknown", (f"the result of {test.label} came from a cache",))
    return Verdict("same", (_likeness(theirs),))


def _contrasts(theirs: Outcome, ours: Outcome) -> Iterator[str]:
    if theirs.status != ours.status:
        yield f"the original {theirs.status}, and the replay {ours.status}"
    elif theirs.status == "passed":
        if theirs.artifacts != ours.artifacts:
            yield "both passed, but their artifacts differ"
    elif theirs.step not in (None, ours.step):
        yield f"the original failed in step '{theirs.step}', and the replay in '{ours.step}'"
    elif theirs.step and (theirs.limit_hit, theirs.exit_code) != (ours.limit_hit, ours.exit_code):
        yield f"the original {_ending(theirs)}, and the replay {_ending(ours)}"
    elif about_tests := list(_test_contrasts(theirs, ours)):
        yield from about_tests
    elif theirs.how not in (None, ours.how):
        yield f"step '{ours.step}' failed in both, but with other errors"


def _ending(outcome: Outcome) -> str:
    limit = outcome.limit_hit
    return f"hit its {limit} limit" if limit else f"exited with {outcome.exit_code}"


def _test_contrasts(theirs: Outcome, ours: Outcome) -> Iterator[str]:
    then = {test.label: test for test in theirs.tests}
    now = {test.label: test for test in ours.tests}
    # Each lists only its first few, so past the end of either nothing can be said.
    ends = [
        each.tests[-1].label for each in (theirs, ours) if 0 < len(each.tests) < each.test_count
    ]
    if ends and theirs.test_count != ours.test_count:
        yield f"{theirs.test_count} tests failed in the original, and now {ours.test_count}"
    for label in sorted(then.keys() | now.keys()):
        if ends and label > min(ends):
            break
        if label not in now or label not in then:
            yield f"{label} failed only in the {'original' if label in then else 'replay'}"
        elif then[label].status != now[label].status or then[label].how not in (
            None,
            now[label].how,
        ):
            yield f"{label} failed in both, but in another way"


def _likeness(outcome: Outcome) -> str:
    if outcome.status == "passed":
        return "both passed" + (", with identical artifacts" if outcome.artifacts else "")
    if outcome.tests:
        more = f" and {outcome.test_count - 1} more" if outcome.test_count > 1 else ""
        known = all(test.how or test.status == "timeout" for test in outcome.tests)
        how = "in the same way" if known else "in both; how it failed in the original is not known"
        return f"{outcome.tests[0].label}{more} failed {how}"
    return f"step '{outcome.step}' {_ending(outcome)} in both" + (
        ", with the same errors" if outcome.how else ""
    )
