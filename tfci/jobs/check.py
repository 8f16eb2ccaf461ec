"""What would go wrong in a project's cells, as far as that shows before anything runs."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from tfci.config.jobs import cells_of
from tfci.config.matrix import Cell
from tfci.config.shell_code import script_faults
from tfci.jobs.output_folder import output_folder
from tfci.jobs.plan import plan_job
from tfci.jobs.request import JobOptions, JobRequest, request_job
from tfci.registry import INTEGRATIONS
from tfci.session import Session
from tfci.util import clock
from tfci.util.errors import UsageError


class CheckProblem(Struct, frozen=True, kw_only=True):
    message: str
    hint: str
    cells: list[str]


class CheckReport(Struct, frozen=True):
    cells: int
    problems: list[CheckProblem]  # each once
    warnings: list[str]  # those that a run would give


def likely_faults(request: JobRequest, root: Path) -> Iterator[tuple[str, str]]:
    """Messages and hints. They come from reading shell code, so a run does not stop for them."""
    yield from script_faults(request.job.steps, root)
    for integration in INTEGRATIONS:
        yield from integration.faults(request.job.steps, request.config, root)


def check(session: Session, matrix: str | None) -> CheckReport:
    """Without a matrix: every one, and each job with the default envs."""
    checkout, day = session.checkout, clock.today()
    snapshot = checkout.with_snapshot(session.secrets)
    defined, project = checkout.jobs, checkout.project
    names = [matrix] if matrix else defined.matrices
    cells = {f"{name}/{cell.name}": cell for name in names for cell in cells_of(defined, name)}
    for job in () if matrix else defined.jobs:
        cells[job] = Cell(job=job, values={}, selection=defined.default)
    problems: dict[str, CheckProblem] = {}
    warnings: list[str] = []
    for label, cell in cells.items():
        faults: list[tuple[str, str]] = []
        try:
            request = request_job(
                session,
                checkout,
                defined.jobs[cell.job],
                JobOptions(envs=cell.selection, matrix_values=cell.variables),
                day,
            )
            faults += likely_faults(request, project.root)
            output_folder(checkout, request.config)
            warnings += plan_job(session, snapshot, request).warnings
        except UsageError as error:
            faults.append((error.message, error.hint))
        for message, hint in faults:
            masked = session.secrets.mask(message)
            problems.setdefault(masked, CheckProblem(message=masked, hint=hint, cells=[]))
            problems[masked].cells.append(label)
    return CheckReport(len(cells), list(problems.values()), list(dict.fromkeys(warnings)))
