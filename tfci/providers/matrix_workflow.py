"""What a CI service has to do for a matrix, whichever service it is."""

import re
import shlex

from msgspec import Struct
from msgspec.structs import replace

from tfci.config import settings
from tfci.config.jobs import Job, cells_of
from tfci.config.matrix import DEFAULT_RUNNER, Cell, file_name
from tfci.config.project import JOBS_FILE
from tfci.config.release import is_nightly, is_staged
from tfci.config.workflows import EVENTS, Workflows
from tfci.session import Session
from tfci.util import files
from tfci.util.errors import UsageError
from tfci.util.lists import split_list

DASHBOARD_DAYS = 90


class MatrixWorkflow(Struct, frozen=True, kw_only=True):
    name: str
    settings: Workflows  # with nothing left to be detected
    jobs: dict[str, Job]
    cells: dict[str, Cell]
    output_folder: str
    is_nightly: bool
    publishes: bool

    @property
    def slug(self) -> str:
        return file_name(self.name, ())

    @property
    def triggers(self) -> tuple[str, ...]:
        return self.settings.triggers.get(self.name, ())

    @property
    def schedules(self) -> list[str]:
        return [each for each in self.triggers if each not in EVENTS]

    @property
    def has_dashboard(self) -> bool:
        if self.settings.dashboard is not None:
            return self.name in self.settings.dashboard
        return self.is_nightly or bool(self.schedules)

    @property
    def is_a_presubmit(self) -> bool:
        return "pull_request" in self.triggers or "merge_group" in self.triggers

    @property
    def leaves_cells_out(self) -> bool:
        has_paths = any(self.jobs[cell.job].paths for cell in self.cells.values())
        return has_paths and self.is_a_presubmit and not self.publishes

    def command(self, verb: str, *options: str) -> str:
        return " ".join(
            filter(None, (self.settings.command, verb, shlex.quote(self.name), *options))
        )


def dashboard_command(given: Workflows, staging: str, site: str) -> str:
    lines = given.diff_lines and f" --diff-lines {given.diff_lines}"
    return f"{given.command} dashboard {staging} -o {site} --days {DASHBOARD_DAYS}{lines}"


def why_command(given: Workflows, site: str, reports: str) -> str:
    """The runs are the branch's own, so they may have what they had. Exit code 1 is no cause."""
    options = f"--budget {given.why.replace(' ', '')} --allow host,mounts,devices,privileges"
    return (
        f"{given.command} why --new {site} {options} || [ $? = 1 ]\n"
        f"mkdir -p {reports} && cp -R {site}/tfci-why {reports}\n"
    )


def cell_options(cell: Cell) -> str:
    """For a worker that has the cell's name in $CELL."""
    runner = "" if cell.runner == DEFAULT_RUNNER else f" --runner {cell.runner}"
    return f'--only "cell=$CELL" --logs --no-publish{runner}'


def is_late(cell: Cell) -> bool:
    """A special runner may be away for a day, and an optional cell must not hold the rest."""
    return cell.optional and cell.runner != DEFAULT_RUNNER


def staged_name(cell: Cell) -> str:
    return file_name(cell.job, split_list(cell.selection), [*cell.variables.values()])


def matrix_workflows(session: Session) -> list[MatrixWorkflow]:
    """One for each matrix that has triggers, or for each if none has."""
    checkout = session.checkout
    defined = checkout.jobs
    if not defined.matrices:
        raise UsageError(f"{JOBS_FILE} has no matrix", "a workflow runs one: add it to `matrices`.")
    if checkout.root != ".":
        raise UsageError(
            "a CI service reads its files only at the top of a repository, "
            "and this project is below it",
            f"move {JOBS_FILE} to {checkout.top}.",
        )
    # The files must not depend on who writes them.
    caller = {name: v for name, v in session.caller.items() if not name.startswith("TFCI")}
    session, own, found = replace(session, caller=caller), _detected(session), []
    for name in defined.workflows.triggers or defined.matrices:
        cells = cells_of(defined, name)
        config = session.compose(checkout, cells[0].selection)
        found.append(
            MatrixWorkflow(
                name=name,
                settings=own,
                jobs=dict(defined.jobs),
                cells={cell.name: cell for cell in cells},
                output_folder=settings.OUTPUT_DIR.text(config.values),
                is_nightly=is_nightly(config),
                publishes=is_staged(config),
            )
        )
    return found


def _detected(session: Session) -> Workflows:
    given, top, git = session.checkout.jobs.workflows, session.checkout.top, session.repository
    below = git.git("ls-files", "-z", "--", "*/.gitattributes").split("\0")[:-1] if git else []
    attributes = "\n".join(files.text_if_any(top / name) for name in (".gitattributes", *below))
    has_lfs = re.search(r"(?m)^[^#\n]*\sfilter=lfs\b", attributes) is not None
    return replace(
        given,
        submodules=(top / ".gitmodules").exists() if given.submodules is None else given.submodules,
        lfs=has_lfs if given.lfs is None else given.lfs,
    )
