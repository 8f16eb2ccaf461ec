"""The run to be replayed, as far as it is known."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.configured import Service, Step
from tfci.model.downloads import FILES, PRIVATE
from tfci.model.paths import Paths
from tfci.model.plan import Plan, Source
from tfci.model.recipe import Recipe
from tfci.model.record import Machine, Record
from tfci.providers.logged_job import ImportedJob, LoggedJob
from tfci.run.recipes import recipe_of
from tfci.source.git import Repository
from tfci.source.unpushed import has_commits
from tfci.store.runs import RunFolder
from tfci.util.codec import narrowed
from tfci.util.errors import UsageError


class Original(Struct, frozen=True):
    recipe: Recipe
    plan: Plan | None = None  # its Record, if it has run
    paths: Paths = Paths()  # those in the Plan's values
    folder: RunFolder | None = None
    foreign: bool = True
    notes: tuple[str, ...] = ()  # what was assumed on the way
    more_packs: tuple[Path, ...] = ()
    more_downloads: tuple[Path, ...] = ()
    # If it is the log of a job that never used tfci:
    logged: LoggedJob | None = None
    imported: ImportedJob | None = None
    has_files: bool = False  # whether that was made with the files of its commit

    @classmethod
    def of_plan(cls, plan: Plan, machine: Machine) -> "Original":
        """One of the user's own that has not run."""
        return cls(recipe_of(plan, machine), plan, machine.paths, foreign=False)

    @classmethod
    def of_record(
        cls, record: Record, folder: RunFolder | None, *, foreign: bool = True
    ) -> "Original":
        return cls(recipe_of(record, record.machine), record, record.machine.paths, folder, foreign)

    @property
    def record(self) -> Record | None:
        return self.plan if isinstance(self.plan, Record) else None

    @property
    def fullest_source(self) -> Source:
        """A Recipe names only the first few changes."""
        return (self.plan or self.recipe).source

    def noting(self, note: str) -> "Original":
        return replace(self, notes=(*self.notes, note))

    def plan_at(self, paths: Paths) -> Plan | None:
        """The recorded Plan, with the paths of another machine."""
        if (plan := self.plan) is None:
            return None
        steps = tuple(narrowed(step, Step) for step in plan.steps)
        services = tuple(narrowed(each, Service) for each in plan.services)
        plan = replace(narrowed(plan, Plan), steps=steps, services=services, warnings=())
        return plan.moved(self.paths, paths)

    def recipe_at(self, paths: Paths) -> Recipe:
        recipe = self.recipe
        return replace(
            recipe,
            overrides=recipe.paths.move_all(recipe.overrides, paths),
            passed_env=recipe.paths.move_all(recipe.passed_env, paths),
            steps=tuple(replace(s, run=recipe.paths.move(s.run, paths)) for s in recipe.steps),
        )

    def download_folders(self) -> list[Path]:
        if self.folder is None:
            return list(self.more_downloads)
        own = self.folder.downloads
        # A run of the user's counts as foreign once it is mixed with one that is.
        is_withheld = self.foreign and self.folder.is_in_a_store
        return [own, own / FILES, *[own / PRIVATE] * (not is_withheld), *self.more_downloads]

    def packs(self, checkout: Repository | None) -> list[Path]:
        """Those that have what the user's checkout lacks of its source."""
        own = []
        if self.folder and self.plan:
            source = self.plan.source
            own = self.folder.packs(source, () if has_commits(checkout, source) else None)
        return list(dict.fromkeys((*own, *self.more_packs)))


def choose(found: Sequence[Original], job: str | None, where: str) -> Original:
    """The last run that failed, or else the last, in the fullest form that was found of it."""
    by_run: dict[object, Original] = {}
    for number, each in enumerate(found):
        key = each.recipe.id or number
        by_run[key] = max(each, by_run.get(key, each), key=_fullness)
    runs = list(by_run.values())
    jobs = ", ".join(dict.fromkeys(each.recipe.job or "?" for each in runs))
    if job:
        named = [each for each in runs if each.recipe.job == job] or [
            each for each in runs if job_stem(each.recipe.job) == job_stem(job)
        ]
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


def job_stem(job: str | None) -> str:
    return PurePosixPath(job or "").name.removesuffix(".sh")
