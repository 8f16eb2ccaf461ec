"""How a replay gets its downloads, and what they mean for its verdict."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tfci.config import settings
from tfci.inputs.difference import Difference
from tfci.model.downloads import Recording, contents_hash
from tfci.model.phrases import first_few
from tfci.model.plan import Plan
from tfci.model.record import Record
from tfci.replay.fit import MissingResource
from tfci.replay.options import ReplayOptions
from tfci.replay.original import Original
from tfci.replay.verdict import Verdict
from tfci.util.errors import UsageError

_KINDS = ("package", "repository", "download")
_MOST_LISTED = 5


def recording_for(plan: Plan, original: Original, choices: ReplayOptions) -> Recording | None:
    if choices.live and (choices.offline or choices.as_of_run):
        other = "--offline" if choices.offline else "--as-of-run"
        raise UsageError(f"--live and {other} ask for opposite things", "give one of them.")
    recording = plan.recording if original.plan else original.recipe.recording or plan.recording
    switch = settings.RECORD_DOWNLOADS
    if switch.name in choices.settings:
        recording = (recording or Recording()) if switch.is_on(choices.settings) else None
    if choices.live:
        return recording and Recording()
    if recording and original.record and original.record.recording:
        recording = replace(recording, mode="replay")
    if choices.offline:
        if not (recording and recording.mode != "live"):
            raise UsageError(
                "--offline needs the run's recorded downloads, and none are at hand",
                "use the bundle of a run with the env record_downloads.",
            )
        recording = replace(recording, mode="offline")
    if choices.as_of_run:
        recording = recording or Recording()
        recording = replace(recording, as_of=recording.as_of or _start_of(original))
    return recording


def _start_of(original: Original) -> str:
    """An older repro line, or a log, has only the day."""
    return original.recipe.started or f"{original.recipe.date}T23:59:59Z"


def recording_lacks(original: Original, choices: ReplayOptions) -> Iterator[MissingResource]:
    if original.recipe.downloads_hash and not (original.plan or choices.live):
        rest = "" if choices.as_of_run else "; --as-of-run hides later packages"
        yield MissingResource(
            f"the run's downloads are in its bundle, and not in its repro line{rest}"
        )
    if choices.as_of_run and not original.recipe.started:
        yield MissingResource(
            f"the run's time is not known, so all of {original.recipe.date} counts as before it"
        )


def with_downloads(
    verdict: Verdict,
    original: Original,
    replay: Record,
    differences: Sequence[Difference],
    *,
    is_live: bool,
) -> Verdict:
    """A replay that got other answers has not repeated the run, unless the user asked for them."""
    misses, reasons = replay.unrecorded_requests, []
    if misses:
        count = f"{len(misses):,} request{'s' * (len(misses) > 1)}"
        reasons = [f"{count} got no recorded answer"]
        reasons += (f"{each.url}: {each.reason}" for each in misses[:_MOST_LISTED])
    if changed := [each.name for each in differences if each.kind in _KINDS]:
        reasons.append(f"the downloads differ in {first_few(changed, _MOST_LISTED)}")
    theirs, recording = original.recipe.downloads_hash, replay.recording
    ours = recording and contents_hash(recording.answers)
    is_unlike = bool(theirs and not original.record and theirs != ours)
    if is_unlike:
        reasons.append(
            "the replay downloaded other files than the original; replay its bundle to get the same"
        )
    if verdict.word == "same":
        is_doubtful = bool(misses) or (is_unlike and not is_live)
    else:
        is_doubtful = any(each.failed for each in misses)
    return Verdict("unknown" if is_doubtful else verdict.word, (*verdict.reasons, *reasons))
