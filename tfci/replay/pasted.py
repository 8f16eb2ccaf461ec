"""Finding invocations in a log, a build-event file, or any other text."""

import mmap
import os
from pathlib import Path

from msgspec.structs import replace

from tfci.model import repro_line
from tfci.registry import INTEGRATIONS
from tfci.replay.original import Original
from tfci.util.errors import UsageError

# Repro lines are found anywhere. Upstream's forms are at the start, and test results at the end.
UPSTREAM_MB_AT_EACH_END = 16
MAX_LINES = 10_000
MAX_MB_OF_LINES = 32
MAX_DAMAGED_LINES = 500


def read(path: Path, name: str) -> list[Original]:
    if path.stat().st_size == 0:
        return []
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if found := repro_lines(data, name):
            if data[:1] == b"{" and len(found) == 1 and not found[0].recipe.outcome:
                # A build tool got the line before the run had an outcome, but says what failed.
                outcome = next(
                    filter(None, (each.read_outcome(path) for each in INTEGRATIONS)), None
                )
                return [replace(found[0], recipe=replace(found[0].recipe, outcome=outcome))]
            return found
        half = UPSTREAM_MB_AT_EACH_END << 20
        ends = data[:half] + data[max(half, len(data) - half) :]
    invocations = (each for i in INTEGRATIONS for each in i.read_text(os.fsdecode(ends)))
    return [Original(recipe, notes=notes) for recipe, notes in invocations]


def repro_lines(data: mmap.mmap | bytes, name: str) -> list[Original]:
    found: dict[bytes, Original] = {}
    problem, size, damaged = None, 0, 0
    for count, word in enumerate(repro_line.WORD.finditer(data)):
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
            "copy the whole word after `tfci repro`, on one line.",
        )
    originals = list(found.values())
    note = f"a repro line in {name} was passed over: {problem}."
    return [each.noting(note) for each in originals] if problem else originals
