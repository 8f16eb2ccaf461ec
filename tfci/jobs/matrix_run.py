"""A matrix's cells as Plans, all of one day and one version."""

import functools
import os
from collections.abc import Callable, Sequence
from datetime import date

from msgspec import Struct

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.matrix import Cell
from tfci.config.project import JOBS_FILE
from tfci.config.release import is_for_the_upload, is_nightly
from tfci.config.workspace import Workspace
from tfci.jobs import planner
from tfci.jobs.staging import Staging
from tfci.model.plan import Plan, Source
from tfci.run.site import Site
from tfci.util import clock
from tfci.util.errors import UsageError, did_you_mean

Compose = Callable[[str], Config]


class ReleaseOptions(Struct, frozen=True, kw_only=True):
    """What the command line says of a release. What it leaves open comes from earlier runs."""

    day: date | None = None
    respin: int | None = None
    staging: str | None = None
    claim: bool = False  # whether to fix the day for later runs


class Task(Struct, frozen=True):
    cell: Cell
    config: Config
    plan: Plan  # less its source and inputs


def cells_of(workspace: Workspace, name: str) -> list[Cell]:
    matrices = workspace.jobs.matrices
    if name not in matrices:
        known = f"it has {', '.join(matrices)}." if matrices else "add one under `matrices`."
        raise UsageError(
            f"{JOBS_FILE} has no matrix '{name}'", did_you_mean(name, matrices) + known
        )
    if not (cells := matrices[name].cells()):
        raise UsageError(f"matrix '{name}' has no cells", "check its `jobs` and `exclude`.")
    return cells


def settle(
    site: Site, config: Config, source: Source, edition: ReleaseOptions
) -> tuple[Staging, date, int]:
    """Where runs of this configuration are staged, and their day and respin."""
    if settings.RELEASE_CHANNEL.text(config.values):
        _export_upload_variables(config)
    staging = Staging.of(site, config, source.commit, edition.staging)
    if is_nightly(config):
        return staging, *staging.nightly(edition.day, edition.respin, claim=edition.claim)
    if edition.respin:
        raise UsageError(
            "--respin is for nightlies, and this is not one",
            "add the env nightly_upload, or raise the project's version.",
        )
    return staging, edition.day or clock.today(), 0


def _export_upload_variables(config: Config) -> None:
    """twine and the buckets' drivers read what an env file sets only from this process."""
    own = (name for name in config.values if not name.startswith("TFCI_"))
    os.environ.update({name: config.values[name] for name in own if is_for_the_upload(name)})


class MatrixRun:
    """One pass over a matrix."""

    def __init__(
        self,
        site: Site,
        source: Source,
        cells: Sequence[Cell],
        compose: Compose,
        edition: ReleaseOptions,
        extra_envs: Sequence[str] = (),
    ) -> None:
        self.site = site
        self.source = source
        self.cells = {cell.name: cell for cell in cells}
        self._compose = functools.cache(compose)
        self._extra_envs = extra_envs
        self.config = self._config(cells[0])
        self.staging, self.day, self._respin = settle(site, self.config, source, edition)
        self._tasks = {cells[0].name: self._plan(cells[0])}
        self.release = self._tasks[cells[0].name].plan.release

    def task(self, cell: Cell) -> Task:
        if cell.name not in self._tasks:
            self._tasks[cell.name] = self._plan(cell)
            self._refuse_another_release(self._tasks[cell.name])
        return self._tasks[cell.name]

    def _config(self, cell: Cell) -> Config:
        workspace = self.site.workspace
        job = planner.job_named(workspace, cell.job)
        selection = ",".join([cell.selection, *self._extra_envs])
        return self._compose(planner.selection_for(job, selection, workspace))

    def _plan(self, cell: Cell) -> Task:
        workspace, config = self.site.workspace, self._config(cell)
        job = planner.job_named(workspace, cell.job)
        planner.check_output_folder(workspace, config)
        return Task(cell, config, planner.make_plan(workspace, job, config, self.day, self._respin))

    def _refuse_another_release(self, task: Task) -> None:
        differing = [
            each.name
            for each in (settings.OF_A_RELEASE if self.release or task.plan.release else ())
            if each.text(task.config.values) != each.text(self.config.values)
        ]
        if differing:
            raise UsageError(
                f"the cells {next(iter(self.cells))} and {task.cell.name} differ in {differing[0]}",
                "a matrix is one release: set it in an env under the matrix's `envs`.",
            )
