"""Comparing a replay with an original that has no excerpts: an older one, or a foreign log."""

from msgspec.structs import replace

from tfci.logs.excerpt import find_excerpt
from tfci.logs.noise import denoiser
from tfci.model.outcome import Failure, Outcome, failures_of
from tfci.model.record import GAPS, Record
from tfci.model.tail_signature import covers, tail_signature
from tfci.util.plain_text import without_codes


def as_far_as_comparable(theirs: Outcome, replay: Record) -> Outcome:
    """The log of a report's case had another form then, so another hash proves no difference."""
    if replay.bazel_calls:
        return theirs
    return replace(theirs, tests=tuple(replace(each, how=None) for each in theirs.tests))


def doubt_without_excerpts(theirs: Outcome, original: Record | None, replay: Record) -> str | None:
    """None only if the end of each log, which is all that was kept, has the whole message."""
    if theirs.test_count > len(theirs.tests):
        return "how most of them failed in the original is not known"
    hashes = {test.label: test.how for test in theirs.tests}
    for each in failures_of(replay):
        known = hashes.get(each.name) if each.kind == "test" else theirs.how
        if known is None:
            return "how the original failed is not known"
        if each.excerpt and (gap := each.excerpt.signature.gap):
            return f"it {GAPS[gap]}"
        tail, lines = each.tail or "", each.excerpt.lines if each.excerpt else ()
        is_hashed = covers(tail, lines) and (each.kind != "test" or known == tail_signature(tail))
        if not is_hashed and not (original and _is_in_the_tails(each, original, replay)):
            return "the original is from an older tfci, which kept too little of its message"
    return None


def _is_in_the_tails(failure: Failure, original: Record, replay: Record) -> bool:
    tail = without_codes(failure.tail or "")
    if not failure.excerpt or not all(line in tail for line in failure.excerpt.lines):
        return False
    ours = find_excerpt(tail, denoiser(replay)).signature
    alike = (
        each for each in failures_of(original) if each.name == failure.name or each.kind == "build"
    )
    return any(find_excerpt(e.tail or "", denoiser(original)).signature == ours for e in alike)
