"""A matrix's cells as requests, all of one day and one version."""

import functools
from pathlib import Path

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.jobs import cells_of
from tfci.config.matrix import Cell, file_name
from tfci.config.release import release_of
from tfci.jobs.output_folder import output_folder
from tfci.jobs.request import JobOptions, JobRequest, ReleaseOptions, selection_for
from tfci.jobs.staging import Staging
from tfci.model.plan import Release
from tfci.session import Session
from tfci.util.errors import UsageError


class MatrixRun:
    def __init__(
        self,
        session: Session,
        name: str,
        extra_envs: str | None,
        release: ReleaseOptions,
        *,
        claim: bool,
    ) -> None:
        self.session, self.name = session, name
        self.cells = {cell.name: cell for cell in cells_of(session.checkout.jobs, name)}
        self._extra_envs = extra_envs
        self._compose = functools.cache(lambda envs: session.compose(session.checkout, envs))
        self._requests: dict[str, JobRequest] = {}
        first = next(iter(self.cells.values()))
        self.config = self._config(first)
        self.staging = Staging.of(session, self.config, release.staging)
        self.day, self._respin = self.staging.day_and_respin(self.config, release, claim=claim)
        self.release = self._release(self.config)

    @functools.cached_property
    def output(self) -> Path:
        """Each cell delivers to a folder in this one."""
        return output_folder(self.session.checkout.project.root, self.config) / file_name(
            self.name, ()
        )

    def request(self, cell: Cell) -> JobRequest:
        if cell.name not in self._requests:
            config = self._config(cell)
            release = self._release(config)
            for each in settings.OF_A_RELEASE if self.release or release else ():
                if each.text(config.values) != each.text(self.config.values):
                    raise UsageError(
                        f"the cells {next(iter(self.cells))} and {cell.name} differ in {each.name}",
                        "a matrix is one release: set it in an env under the matrix's `envs`.",
                    )
            job = self.session.checkout.jobs.jobs[cell.job]
            self._requests[cell.name] = JobRequest(
                job=job, config=config, day=self.day, release=release, staging=self.staging
            )
        return self._requests[cell.name]

    def _config(self, cell: Cell) -> Config:
        checkout = self.session.checkout
        options = JobOptions(envs=",".join(filter(None, [cell.selection, self._extra_envs])))
        return self._compose(
            selection_for(checkout.jobs.jobs[cell.job], options, self.session, checkout)
        )

    def _release(self, config: Config) -> Release | None:
        checkout = self.session.checkout
        return release_of(
            checkout.project, checkout.jobs.version_file, config, self.day, self._respin
        )
