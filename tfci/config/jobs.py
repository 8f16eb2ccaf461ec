"""ci/jobs.yaml: a project's jobs and matrices."""

import graphlib
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from msgspec import Struct

from tfci.config import yaml_nodes
from tfci.config.matrix import Cell, Matrix, read_matrices
from tfci.config.project import JOBS_FILE, Project
from tfci.config.settings import TOOL_SPEC, TOOL_SPEC_HINT
from tfci.config.workflows import Workflows, read_workflows
from tfci.config.yaml_nodes import Node
from tfci.model.configured import VARIABLE_NAME, Step
from tfci.model.paths import has_stars_in_a_name, stays_within
from tfci.util.errors import UsageError, did_you_mean

EVERYTHING = ("**",)  # it matches the folder itself, so even an empty one
DURATION_HINT = "give a time with its unit, such as 90s, 30m or 1h30m."

# The only keys that are accepted, and their lines in docs/reference.md.
FILE_KEYS = {
    "default": "The envs, unless `-e` or `$TFCI` names others.",
    "pass_env": "Globs of the caller's variables that every step gets.",
    "version_file": "The file with a release's version. `VERSION` if left out.",
    "jobs": "The jobs, by name.",
    "matrices": "The matrices, by name.",
    "workflows": "What `tfci workflow` writes.",
}
JOB_KEYS = {
    "description": "Shown by `tfci list`.",
    "steps": "A list of steps. Required.",
    "artifacts": "Globs under `$TFCI_OUTPUT_DIR`. Everything if left out.",
    "reports": "Globs of JUnit XML files, under `$TFCI_OUTPUT_DIR` or the root.",
    "pass_env": "More of the caller's variables, for this job.",
    "tools": "Packages to add to the toolchain, for this job.",
    "needs": "Jobs whose artifacts this one gets.",
}
STEP_KEYS = {
    "name": "`step 1` and so on if left out.",
    "run": "Bash, run in the root. Required.",
    "timeout": "Such as `90s`, `30m` or `1h30m`. None if left out.",
    "secrets": "The caller's variables that only this step gets. They are always masked.",
}


class Job(Struct, frozen=True):
    name: str
    steps: tuple[Step, ...]
    artifacts: tuple[str, ...] = EVERYTHING
    pass_env: tuple[str, ...] = ()
    description: str = ""
    tools: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    reports: tuple[str, ...] = ()


class JobsFile(Struct, frozen=True):
    default: str = ""
    pass_env: tuple[str, ...] = ()
    jobs: dict[str, Job] = {}
    matrices: dict[str, Matrix] = {}
    version_file: str = "VERSION"
    workflows: Workflows = Workflows()

    def secret_names(self) -> set[str]:
        return {name for job in self.jobs.values() for step in job.steps for name in step.secrets}


def parse_duration(text: str) -> int | None:
    """Seconds, or None if the text is not a positive time with units."""
    match = re.fullmatch(r"(?:(\d{1,6})h)?(?:(\d{1,6})m)?(?:(\d{1,9})s)?", text.replace(" ", ""))
    if not match:
        return None
    hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return hours * 3600 + minutes * 60 + seconds or None


def load_jobs(project: Project) -> JobsFile:
    path = project.root / JOBS_FILE
    document = yaml_nodes.load(path, JOBS_FILE) if path.is_file() else None
    if document is None:
        return JobsFile()
    top = document.mapping([*FILE_KEYS])
    jobs = {name: _job(name, node) for name, node in top["jobs"].mapping().items()}
    needs = _needs(jobs, top["jobs"].mapping())
    matrices = read_matrices(top["matrices"].mapping(), needs)
    default = ""
    if node := top.get("default"):
        default = ",".join(node.texts()) if node.is_list else node.text()
    return JobsFile(
        default=default,
        pass_env=top["pass_env"].texts(),
        jobs=jobs,
        matrices=matrices,
        version_file=_version_file(top["version_file"]) if "version_file" in top else "VERSION",
        workflows=read_workflows(top["workflows"], matrices) if "workflows" in top else Workflows(),
    )


def _version_file(node: Node) -> str:
    if not stays_within(node.text()):
        raise node.error(f"'{node.text()}' is outside the project", "give a path from its root.")
    return node.text()


def _needs(jobs: Mapping[str, Job], nodes: Mapping[str, Node]) -> dict[str, tuple[str, ...]]:
    needs = {name: job.needs for name, job in jobs.items()}
    for name, needed in ((job, each) for job in needs for each in needs[job]):
        if needed not in jobs:
            raise nodes[name].error(
                f"job '{name}' needs the unknown job '{needed}'",
                did_you_mean(needed, jobs) + "`needs` names jobs of this file.",
            )
        if not stays_within(needed):
            raise nodes[name].error(
                f"'{needed}' cannot name a folder of inputs", "rename that job."
            )
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as cycle:
        circle = cycle.args[1]
        raise nodes[circle[0]].error(
            f"jobs need each other in a circle: {', '.join(circle)}", "remove one of these needs."
        ) from None
    return needs


def _job(name: str, node: Node) -> Job:
    keys = node.mapping([*JOB_KEYS], required=["steps"])
    steps: dict[str, Step] = {}
    for number, item in enumerate(keys["steps"].items(), start=1):
        step = _step(item, number)
        if steps.setdefault(step.name, step) is not step:
            raise item.error(f"job '{name}' has two steps named '{step.name}'", "rename one.")
    if not steps:
        raise node.error(f"job '{name}' has no steps", "add one, such as `- run: make test`.")
    for item in (*keys["artifacts"].items(), *keys["reports"].items()):
        glob = PurePosixPath(item.text())
        if not stays_within(item.text()) or not glob.parts or "$" in item.text():
            raise item.error(
                f"'{item.text()}' is not a glob within the output folder",
                'write it relative to $TFCI_OUTPUT_DIR, such as "*.whl".',
            )
        if has_stars_in_a_name(glob):
            raise item.error(f"'{glob}' has ** inside a name", 'write it as in "**/*.whl".')
    for item in keys["tools"].items():
        if not re.fullmatch(TOOL_SPEC, item.text()):
            raise item.error(f"'{item.text()}' is not a package", TOOL_SPEC_HINT)
    return Job(
        name=name,
        steps=tuple(steps.values()),
        artifacts=keys["artifacts"].texts() if "artifacts" in keys else EVERYTHING,
        pass_env=keys["pass_env"].texts(),
        description=keys.text("description", ""),
        tools=keys["tools"].texts(),
        needs=tuple(dict.fromkeys(keys["needs"].texts())),
        reports=keys["reports"].texts(),
    )


def _step(node: Node, number: int) -> Step:
    keys = node.mapping([*STEP_KEYS], required=["run"])
    timeout = None
    if limit := keys.get("timeout"):
        timeout = parse_duration(limit.text())
        if timeout is None:
            raise limit.error(f"'{limit.text()}' is not a time", DURATION_HINT)
    for item in keys["secrets"].items():
        if not re.fullmatch(VARIABLE_NAME, item.text()):
            raise item.error(
                "an item of 'secrets' is not a variable's name",
                "list names only; the values come from the caller's environment.",
            )
    return Step(
        name=keys.text("name", f"step {number}"),
        run=keys["run"].text(),
        timeout=timeout,
        secrets=keys["secrets"].texts(),
    )


def cells_of(jobs: JobsFile, name: str) -> list[Cell]:
    matrices = jobs.matrices
    if name not in matrices:
        known = f"it has {', '.join(matrices)}." if matrices else "add one under `matrices`."
        raise UsageError(
            f"{JOBS_FILE} has no matrix '{name}'", did_you_mean(name, matrices) + known
        )
    if not (cells := matrices[name].cells()):
        raise UsageError(f"matrix '{name}' has no cells", "check its `jobs` and `exclude`.")
    return cells
