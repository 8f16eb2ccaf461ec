"""The run to be replayed, as far as it is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from tfci.model.errors import UsageError
from tfci.model.recipe import Recipe, recipe_of
from tfci.model.record import Record
from tfci.store.runs import RunFolder


@dataclass(frozen=True)
class Original:
    recipe: Recipe
    record: Record | None = None
    folder: RunFolder | None = None
    foreign: bool = True
    notes: tuple[str, ...] = ()  # what was assumed on the way

    @classmethod
    def of_record(cls, record: Record, folder: RunFolder | None) -> "Original":
        return cls(recipe_of(record), record, folder)

    def noting(self, note: str) -> "Original":
        return replace(self, notes=(*self.notes, note))

    def packs(self) -> list[Path]:
        return self.folder.packs(self.record.source) if self.folder and self.record else []


def choose(found: Sequence[Original], job: str | None, where: str) -> Original:
    """The last run that failed, or else the last, in the fullest form that was found of it."""
    by_run: dict[object, Original] = {}
    for number, each in enumerate(found):
        key = each.recipe.id or number
        by_run[key] = max(each, by_run.get(key, each), key=_fullness)
    runs = list(by_run.values())
    jobs = ", ".join(dict.fromkeys(each.recipe.job or "?" for each in runs))
    if job:
        named = [each for each in runs if _stem(each.recipe.job) == _stem(job)]
        # Upstream's text may name no script, or the wrong one.
        runs = named or [each for each in runs if each.recipe.id is None]
        if not runs:
            raise UsageError(f"{where} has no run of the job '{job}'", f"it has: {jobs}.")
    failed = [run for run in runs if run.recipe.outcome and run.recipe.outcome.status == "failed"]
    chosen = (failed or runs)[-1]
    if len(runs) == 1:
        return chosen
    return chosen.noting(
        f"{where} has {len(runs)} runs (of {jobs}); this is the last"
        f"{' that failed' if failed else ''}. For another, give --job or its own repro line."
    )


def _fullness(original: Original) -> tuple[bool, bool]:
    return original.record is not None, original.recipe.outcome is not None


def _stem(job: str | None) -> str:
    return PurePosixPath(job or "").name.removesuffix(".sh")
