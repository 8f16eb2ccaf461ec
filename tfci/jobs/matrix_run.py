"""A matrix's cells as requests, all of one day and one version."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial

from msgspec.structs import replace

from tfci.config import settings
from tfci.config.jobs import Job, cells_of
from tfci.config.matrix import Cell, file_name
from tfci.jobs.output_folder import output_folder
from tfci.jobs.plan import snapshot_for
from tfci.jobs.request import (
    JobOptions,
    JobRequest,
    ReleaseOptions,
    request_in_checkout,
    request_job,
)
from tfci.run.placement import frozen
from tfci.session import Session
from tfci.util.errors import UsageError
from tfci.worktree import Worktree


class MatrixRun:
    def __init__(
        self,
        session: Session,
        name: str,
        extra_envs: str | None,
        given: ReleaseOptions,
        *,
        claim: bool,
    ) -> None:
        self.session, self.name, self._extra_envs = session, name, extra_envs
        self.cells = {cell.name: cell for cell in cells_of(session.checkout.jobs, name)}
        # Each reads the checkout once, since that may change while the cells run.
        self.request = cache(self._request)
        self._first = next(iter(self.cells.values()))
        first = request_in_checkout(
            session, *self._job(self._first), given, stages="always", claim=claim
        )
        assert first.staging
        self.config, self.release, self.staging = first.config, first.release, first.staging
        self.day, self._respin = first.day, first.respin
        # Each cell delivers to a folder in this one.
        self.output = output_folder(session.checkout, self.config) / file_name(name, ())

    def needed_by(self, cell: Cell) -> list[Cell]:
        return [self.cells[name] for name in cell.needs]

    def requests_for(self, chosen: Sequence[Cell]) -> dict[str, JobRequest]:
        """With those of the cells that they need."""
        return {name: self.request(name) for name in self.with_needs(c.name for c in chosen)}

    def with_needs(self, names: Iterable[str]) -> list[str]:
        return _reached(names, lambda name: self.cells[name].needs)

    def with_dependents(self, names: Iterable[str]) -> list[str]:
        dependents: dict[str, list[str]] = {}
        for name, cell in self.cells.items():
            for needed in cell.needs:
                dependents.setdefault(needed, []).append(name)
        return _reached(names, lambda name: dependents.get(name, ()))

    def snapshot(
        self, requests: Collection[JobRequest], *, dry_run: bool
    ) -> AbstractContextManager[Worktree]:
        session = self.session
        take = partial(snapshot_for, session, session.checkout, *requests)
        if dry_run or not requests or not session.checkout.jobs.matrices[self.name].isolate:
            return nullcontext(take())
        return frozen(take, session, self.config.values)

    def _request(self, name: str) -> JobRequest:
        cell = self.cells[name]
        request = request_job(
            self.session, self.session.checkout, *self._job(cell), self.day, self._respin
        )
        for each in settings.OF_A_RELEASE if self.release or request.release else ():
            if each.text(request.config.values) != each.text(self.config.values):
                raise UsageError(
                    f"the cells {self._first.name} and {cell.name} differ in {each.name}",
                    "a matrix is one release: set it in an env under the matrix's `envs`.",
                )
        return replace(request, staging=self.staging)

    def _job(self, cell: Cell) -> tuple[Job, JobOptions]:
        envs = ",".join(filter(None, [cell.selection, self._extra_envs]))
        options = JobOptions(envs=envs, matrix_values=cell.variables)
        return self.session.checkout.jobs.jobs[cell.job], options


def _reached(names: Iterable[str], next_to: Callable[[str], Sequence[str]]) -> list[str]:
    """These first, and then the nearest."""
    seen = set(found := list(names))
    for name in found:
        found += [each for each in next_to(name) if each not in seen]
        seen.update(next_to(name))
    return found
