"""Finding invocations in a log, a build-event file, or any other text."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from tfci.model import repro_line
from tfci.registry import INTEGRATIONS
from tfci.replay import from_log
from tfci.replay.original import Original
from tfci.util.errors import UsageError

# Repro lines are found anywhere. Upstream's forms are at the start, and test results at the end.
UPSTREAM_MB_AT_EACH_END = 16
MAX_LINES = 10_000
MAX_MB_OF_LINES = 32
MAX_DAMAGED_LINES = 500
_BLOCK_BYTES, _LONGEST_WORD = 4 << 20, 101_000


def read(path: Path, name: str) -> list[Original]:
    with path.open("rb") as file:
        found = _originals(_words_in(file), name)
        file.seek(0)
        if found:
            if file.read(1) == b"{" and len(found) == 1 and not found[0].recipe.outcome:
                # A build tool got the line before the run had an outcome, but says what failed.
                outcome = next(
                    filter(None, (each.read_outcome(path) for each in INTEGRATIONS)), None
                )
                return [replace(found[0], recipe=replace(found[0].recipe, outcome=outcome))]
            return found
        half = UPSTREAM_MB_AT_EACH_END << 20
        ends = file.read(half)
        file.seek(max(half, path.stat().st_size - half))
        ends += file.read()
    invocations = (each for i in INTEGRATIONS for each in i.read_text(os.fsdecode(ends)))
    return [Original(recipe, notes=notes) for recipe, notes in invocations] or from_log.jobs_in(
        path
    )


def _words_in(file: BinaryIO) -> Iterator["re.Match[bytes]"]:
    """A block at a time. A word that starts in a block's last part waits for the next."""
    rest = b""
    while block := rest + (more := file.read(_BLOCK_BYTES)):
        done = max(len(block) - _LONGEST_WORD, 0) if more else len(block)
        for word in repro_line.WORD.finditer(block):
            if word.start() >= done:
                break
            yield word
            done = max(done, word.end())
        rest = block[done:]


def repro_lines(data: bytes, name: str) -> list[Original]:
    return _originals(repro_line.WORD.finditer(data), name)


def _originals(words: Iterable["re.Match[bytes]"], name: str) -> list[Original]:
    found: dict[bytes, Original] = {}
    problem, size, damaged = None, 0, 0
    for count, word in enumerate(words):
        if count >= MAX_LINES or size > MAX_MB_OF_LINES << 20:
            raise UsageError(
                f"{name} has over {MAX_LINES} repro lines, or they hold over {MAX_MB_OF_LINES} MB",
                "give only one run's.",
            )
        try:
            size += len(text := repro_line.inflate(word))
            found[word[0]] = Original(repro_line.recipe_in(text))
        except ValueError as error:
            problem = error
            damaged += 1
            if damaged > MAX_DAMAGED_LINES:
                found.clear()
                break
    if problem and not found:
        raise UsageError(
            f"cannot read the repro line in {name}: {problem}",
            "copy all of the text after `tfci repro`, on one line.",
        )
    originals = list(found.values())
    note = f"a repro line in {name} was passed over: {problem}."
    return [each.noting(note) for each in originals] if problem else originals
