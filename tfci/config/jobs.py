"""ci/jobs.yaml: a project's jobs and matrices."""

import graphlib
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from msgspec import Struct

from tfci.config import keys as sections
from tfci.config import yaml_nodes
from tfci.config.fields import timeout_in, variables_in
from tfci.config.matrix import Cell, Matrix
from tfci.config.path_filter import read_paths
from tfci.config.project import JOBS_FILE, Project
from tfci.config.read_matrix import read_matrices
from tfci.config.settings import TOOL_SPEC, TOOL_SPEC_HINT
from tfci.config.steps import read_services, read_steps
from tfci.config.substitution import VARIABLE
from tfci.config.workflows import Workflows, read_workflows
from tfci.config.yaml_nodes import Keys, Node
from tfci.model.configured import Assignment, Service, Step
from tfci.model.paths import has_stars_in_a_name, stays_within
from tfci.util.errors import UsageError, did_you_mean
from tfci.util.lists import split_list

EVERYTHING = ("**",)  # it matches the folder itself, so even an empty one


class Job(Struct, frozen=True):
    name: str
    steps: tuple[Step, ...]
    artifacts: tuple[str, ...] = EVERYTHING
    pass_env: tuple[str, ...] = ()
    description: str = ""
    tools: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    reports: tuple[str, ...] = ()
    envs: tuple[str, ...] = ()
    env: dict[str, Assignment] = {}
    timeout: int | None = None  # seconds
    services: tuple[Service, ...] = ()
    paths: tuple[str, ...] | None = None


class JobsFile(Struct, frozen=True):
    default: str = ""
    pass_env: tuple[str, ...] = ()
    jobs: dict[str, Job] = {}
    matrices: dict[str, Matrix] = {}
    version_file: str = "VERSION"
    workflows: Workflows = Workflows()

    def secret_names(self) -> set[str]:
        return {name for job in self.jobs.values() for step in job.steps for name in step.secrets}

    def first_values(self, job: str) -> dict[str, str]:
        """Those of the job's first cell, for a run outside any matrix."""
        cells = (cell for each in self.matrices.values() if each.values for cell in each.cells())
        return next((cell.variables for cell in cells if cell.job == job), {})


def load_jobs(project: Project) -> JobsFile:
    path = project.root / JOBS_FILE
    document = yaml_nodes.load(path, JOBS_FILE) if path.is_file() else None
    if document is None:
        return JobsFile()
    top = document.section(sections.FILE, ignored=sections.TEMPLATE_KEY)
    jobs = {name: _job(name, node) for name, node in top["jobs"].mapping().items()}
    needs = _needs(jobs, top["jobs"].mapping())
    matrices = read_matrices(top["matrices"].mapping(), needs, {n: j.envs for n, j in jobs.items()})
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
    keys = node.section(sections.JOB)
    steps = read_steps(name, node, keys)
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
        if not re.fullmatch(TOOL_SPEC, VARIABLE.sub("0", item.text())):
            raise item.error(f"'{item.text()}' is not a package", TOOL_SPEC_HINT)
    return Job(
        name=name,
        steps=steps,
        artifacts=keys["artifacts"].texts() if "artifacts" in keys else EVERYTHING,
        pass_env=keys["pass_env"].texts(),
        description=keys.text("description", ""),
        tools=keys["tools"].texts(),
        needs=tuple(dict.fromkeys(keys["needs"].texts())),
        reports=keys["reports"].texts(),
        envs=tuple(env for text in keys["envs"].texts() for env in split_list(text)),
        env=_assignments(keys["env"].mapping()),
        timeout=timeout_in(keys),
        services=read_services(keys["services"]),
        paths=read_paths(keys["paths"]) if "paths" in keys else None,
    )


def _assignments(nodes: Keys) -> dict[str, Assignment]:
    return {
        name: Assignment(env=None, file=JOBS_FILE, line=nodes[name].line, value=value)
        for name, value in variables_in(nodes).items()
    }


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
