"""What may explain why two runs ended differently, beside their recorded inputs."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from msgspec import Struct

from tfci.inputs.difference import Difference
from tfci.logs.missing_programs import missing_programs
from tfci.model.git_state import SYMBOLIC
from tfci.model.outcome import failure_messages
from tfci.model.phrases import first_few
from tfci.model.record import Extras
from tfci.replay.diff import known_differences
from tfci.replay.original import Original
from tfci.sandbox.base import SYSTEM_PATH
from tfci.sandbox.kinds import uses_image

_WHAT = {
    "ignored": "had files that git ignores, and {other} did not",
    "empty_folders": "had empty folders, which git does not keep",
    "filtered": "had files that a filter of git's rewrites, which no replay does",
    "home": "started with a warm HOME, where earlier runs had left files",
}
_ABOUT_PATHS = re.compile(r"(?i)too long|ENAMETOOLONG")
_ABOUT_RIGHTS = re.compile(r"(?i)permission|not permitted|\broot\b|EACCES|EPERM")


class _Reason(Struct, frozen=True):
    text: str
    is_pointed_at: bool  # by a failure's message, or by a step's command


def circumstances(a: Original, b: Original) -> Iterator[Difference]:
    """These differ between most runs, so they are of interest only if the results do."""
    return known_differences(circumstances_of(a), circumstances_of(b))


def circumstances_of(run: Original) -> dict[str, str | None]:
    record, process = run.record, run.recipe.process
    facts: dict[str, str | None] = {"the checkout's path": process.path} if process else {}
    if record:
        facts["the day on the clock"] = record.started[:10]
    if record and record.extras:
        facts["HOME"] = "warm" if record.extras.home else "empty"
    if record and uses_image(record.sandbox.kind):
        facts["the container"] = "warm" if record.sandbox.reused else "new"
    if refs := run.fullest_source.refs:
        # `git clone` makes origin/HEAD, and `git fetch` does not.
        heads = (
            f"{e.name} is {e.id.removeprefix(SYMBOLIC)}" for e in refs.listed if SYMBOLIC in e.id
        )
        facts["symbolic refs"] = ", ".join(heads) or None
    return facts


def likely_reasons(
    a: Original, b: Original, names: Sequence[str], *, is_explained: bool
) -> list[str]:
    """If other inputs differ, only those that the messages or the commands point at."""
    said = "\n".join(line for run in (a, b) for line in _messages(run))
    commands = "\n".join(step.run for run in (a, b) if run.record for step in run.record.steps)
    found = [*_of_the_process(a, b, names, said)]
    for run, other, name, other_name in ((a, b, names[0], names[1]), (b, a, names[1], names[0])):
        found += _extras(run, other, name, other_name, f"{said}\n{commands}")
        found += _lent_programs(run, other, name, other_name)
    pointed_at = [each.text for each in found if each.is_pointed_at]
    return pointed_at + [e.text for e in found if not e.is_pointed_at and not is_explained]


def _messages(run: Original) -> list[str]:
    return failure_messages(run.record) if run.record else []


def _of_the_process(a: Original, b: Original, names: Sequence[str], said: str) -> Iterator[_Reason]:
    first, second = a.recipe.process, b.recipe.process
    if not (first and second):
        return
    if first.is_root != second.is_root:
        text = f"only {names[second.is_root]} ran as root"
        yield _Reason(text, bool(_ABOUT_RIGHTS.search(said)))
    if len(first.path) != len(second.path) and _ABOUT_PATHS.search(said):
        lengths = (
            f"{len(first.path)} characters in {names[0]}, and {len(second.path)} in {names[1]}"
        )
        yield _Reason(f"the checkout's path has {lengths}", True)


def _extras(
    run: Original, other: Original, name: str, other_name: str, text: str
) -> Iterator[_Reason]:
    if not (run.record and run.record.extras):
        return
    others = (other.record and other.record.extras) or Extras()
    for field, what in _WHAT.items():
        only = [p for p in getattr(run.record.extras, field) if p not in getattr(others, field)]
        named = [
            p
            for p in only
            if re.search(rf"(?<![\w.-]){re.escape(PurePosixPath(p).name)}(?![\w-])", text)
        ]
        if only:
            listed = first_few(named or only, 5)
            yield _Reason(f"{name} {what.format(other=other_name)}: {listed}", bool(named))
    if run.record.sandbox.reused and not (other.record and other.record.sandbox.reused):
        warm = f"{name} ran in a warm container, where earlier runs may have left files in /tmp"
        yield _Reason(warm, "/tmp/" in text)


def _lent_programs(run: Original, other: Original, name: str, other_name: str) -> Iterator[_Reason]:
    ours, theirs = run.recipe.sandbox, other.recipe.sandbox
    if not (ours and theirs) or uses_image(ours.kind):
        return
    lends = f"{name} ran on the host, where a step can also use the host's programs"
    if missing := [
        p for p in missing_programs(_messages(other)) if p not in missing_programs(_messages(run))
    ]:
        yield _Reason(
            f"{other_name} could not find {first_few(missing)}. {lends[0].upper()}{lends[1:]}", True
        )
    elif uses_image(theirs.kind):
        quoted = re.findall(r"""['"`]([A-Za-z][\w.+-]{1,30})['"`]""", "\n".join(_messages(other)))
        programs = [each for each in dict.fromkeys(quoted) if shutil.which(each, path=SYSTEM_PATH)]
        text = f"{lends}; {other_name} had only those of its toolchain and image"
        yield _Reason(
            text + f". Its failure mentions {first_few(programs)}" * bool(programs), bool(programs)
        )
