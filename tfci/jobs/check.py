"""What would go wrong in a project's cells, as far as that shows before anything runs."""

import functools
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from msgspec import Struct

from tfci.config.compose import Config
from tfci.config.matrix import Cell
from tfci.config.shell_code import script_faults, shell_code
from tfci.config.workspace import Workspace
from tfci.integrations.bazel.rc_files import config_faults
from tfci.jobs import planner
from tfci.model.configured import Step
from tfci.util.errors import UsageError


class CheckProblem(Struct, frozen=True, kw_only=True):
    message: str
    hint: str
    cells: list[str]


def likely_faults(steps: Sequence[Step], config: Config, root: Path) -> Iterator[tuple[str, str]]:
    """Messages and hints. They come from reading shell code, so a run does not stop for them."""
    yield from script_faults(steps, root)
    yield from config_faults(config, shell_code(steps, root), root)


def check(
    workspace: Workspace, cells: dict[str, Cell], day: date
) -> tuple[list[CheckProblem], list[str]]:
    """The findings, each once, and the warnings that a run would give."""
    findings: dict[str, CheckProblem] = {}
    warnings: list[str] = []
    compose = functools.cache(workspace.compose)
    for label, cell in cells.items():
        job = planner.job_named(workspace, cell.job)
        faults: list[tuple[str, str]] = []
        try:
            config = compose(cell.selection)
            faults += likely_faults(job.steps, config, workspace.project.root)
            planner.check_output_folder(workspace, config)
            warnings += planner.make_plan(workspace, job, config, day).warnings
        except UsageError as error:
            faults.append((error.message, error.hint))
        for message, hint in faults:
            masked = workspace.secrets.mask(message)
            findings.setdefault(masked, CheckProblem(message=masked, hint=hint, cells=[]))
            findings[masked].cells.append(label)
    return list(findings.values()), list(dict.fromkeys(warnings))
