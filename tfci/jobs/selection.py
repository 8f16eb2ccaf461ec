"""Which of a matrix's cells one command is about: --only, --runner and --shard."""

import fnmatch
from collections.abc import Collection, Sequence

from tfci.config.matrix import Cell
from tfci.util.errors import UsageError, did_you_mean
from tfci.util.lists import split_list


def only(cells: Sequence[Cell], filters: Sequence[str]) -> list[Cell]:
    """Words for one axis are alternatives, and each axis that has any must match."""
    words = [word for text in filters for word in split_list(text)]
    if filters and not words:
        raise UsageError(
            "--only is empty",
            "give jobs, values of the matrix's axes, or names of its cells, as in wheel,py311.",
        )
    facts = [{"job": cell.job, **cell.values, "cell": cell.name} for cell in cells]
    wanted: dict[str, set[str]] = {}
    for word in words:
        axis, values = _meaning(word, facts)
        wanted.setdefault(axis, set()).update(values)
    chosen = [
        cell
        for cell, its in zip(cells, facts, strict=True)
        if all(its.get(axis) in values for axis, values in wanted.items())
    ]
    if not chosen:
        raise UsageError(
            f"no cell of the matrix has all of {', '.join(words)}",
            "--dry-run without --only lists the cells.",
        )
    return chosen


def _meaning(word: str, facts: Sequence[dict[str, str]]) -> tuple[str, set[str]]:
    """The first axis that has the word, and its values that match."""
    named, _, glob = word.partition("=") if "=" in word else ("", "", word)
    # A job may vary over only some axes, and its cell's name may be just the job's.
    axes = dict.fromkeys(axis for its in facts for axis in its if axis != "cell")
    for axis in (axis for axis in (*axes, "cell") if named in ("", axis)):
        known = {its[axis] for its in facts if axis in its}
        if values := {each for each in known if each == glob or fnmatch.fnmatchcase(each, glob)}:
            return axis, values
    raise UsageError(
        f"--only: no job, axis value or cell is '{word}'",
        did_you_mean(glob, {value for its in facts for value in its.values()})
        + "--dry-run without --only lists the cells.",
    )


def for_runners(
    cells: Sequence[Cell], labels: Collection[str], option: str = "--runner"
) -> list[Cell]:
    known = sorted({cell.runner for cell in cells})
    if unknown := min({*labels} - {*known}, default=None):
        raise UsageError(
            f"{option}: no chosen cell asks for the runner '{unknown}'",
            f"they ask for {', '.join(known)}.",
        )
    return [cell for cell in cells if cell.runner in labels or not labels]


def shard(cells: Sequence[Cell], number: int, count: int) -> list[Cell]:
    """Cells that `needs` links stay together, so that no shard waits for another."""
    groups = {cell.name: {cell.name} for cell in cells}
    for cell in cells:
        for needed in cell.needs:
            joined = groups[cell.name] | groups.get(needed, {needed})
            groups |= dict.fromkeys(joined, joined)
    turns: dict[str, int] = {}
    for cell in cells:
        turns.setdefault(min(groups[cell.name]), len(turns) % count + 1)
    return [cell for cell in cells if turns[min(groups[cell.name])] == number]
