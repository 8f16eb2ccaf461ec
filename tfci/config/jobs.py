"""ci/jobs.yaml: a project's jobs and matrices."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tfci.config import yaml_nodes
from tfci.config.project import JOBS_FILE, Project
from tfci.config.settings import TOOL_SPEC, TOOL_SPEC_HINT
from tfci.config.yaml_nodes import Node
from tfci.model.errors import did_you_mean
from tfci.model.paths import has_stars_in_a_name, stays_within
from tfci.model.plan import VARIABLE_NAME, Step

EVERYTHING = ("**",)  # it matches the folder itself, so even an empty one
MAX_CELLS = 10_000
DURATION_HINT = "give a time with its unit, such as 90s, 30m or 1h30m."


@dataclass(frozen=True)
class Job:
    name: str
    steps: tuple[Step, ...]
    artifacts: tuple[str, ...] = EVERYTHING
    pass_env: tuple[str, ...] = ()
    description: str = ""
    tools: tuple[str, ...] = ()


@dataclass(frozen=True)
class Matrix:
    jobs: tuple[str, ...]
    axes: dict[str, tuple[str, ...]]
    envs: tuple[str, ...]
    exclude: tuple[dict[str, str], ...]

    def selections(self) -> Iterator[str]:
        """Each cell's value of TFCI."""
        for values in itertools.product(*self.axes.values()):
            cell = dict(zip(self.axes, values, strict=True))
            if not any(rule.items() <= cell.items() for rule in self.exclude):
                yield ",".join((*values, *self.envs))


@dataclass(frozen=True)
class JobsFile:
    default: str = ""
    pass_env: tuple[str, ...] = ()
    jobs: dict[str, Job] = field(default_factory=dict)
    matrices: dict[str, Matrix] = field(default_factory=dict)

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
    top = document.mapping(["default", "pass_env", "jobs", "matrices"])
    jobs = {name: _job(name, node) for name, node in _named(top, "jobs").items()}
    default = ""
    if node := top.get("default"):
        default = ",".join(node.texts()) if node.is_list else node.text()
    return JobsFile(
        default=default,
        pass_env=_texts(top, "pass_env"),
        jobs=jobs,
        matrices={name: _matrix(node, jobs) for name, node in _named(top, "matrices").items()},
    )


def _named(keys: Mapping[str, Node], key: str) -> dict[str, Node]:
    return keys[key].mapping() if key in keys else {}


def _items(keys: Mapping[str, Node], key: str) -> list[Node]:
    return keys[key].items() if key in keys else []


def _texts(keys: Mapping[str, Node], key: str) -> tuple[str, ...]:
    return tuple(item.text() for item in _items(keys, key))


def _job(name: str, node: Node) -> Job:
    keys = node.mapping(
        ["description", "steps", "artifacts", "pass_env", "tools"], required=["steps"]
    )
    steps: dict[str, Step] = {}
    for number, item in enumerate(keys["steps"].items(), start=1):
        step = _step(item, number)
        if steps.setdefault(step.name, step) is not step:
            raise item.error(f"job '{name}' has two steps named '{step.name}'", "rename one.")
    if not steps:
        raise node.error(f"job '{name}' has no steps", "add one, such as `- run: make test`.")
    for item in _items(keys, "artifacts"):
        glob = PurePosixPath(item.text())
        if not stays_within(item.text()) or not glob.parts or "$" in item.text():
            raise item.error(
                f"'{item.text()}' is not a glob within the output folder",
                'write it relative to $TFCI_OUTPUT_DIR, such as "*.whl".',
            )
        if has_stars_in_a_name(glob):
            raise item.error(f"'{glob}' has ** inside a name", 'write it as in "**/*.whl".')
    for item in _items(keys, "tools"):
        if not re.fullmatch(TOOL_SPEC, item.text()):
            raise item.error(f"'{item.text()}' is not a package", TOOL_SPEC_HINT)
    return Job(
        name=name,
        steps=tuple(steps.values()),
        artifacts=_texts(keys, "artifacts") if "artifacts" in keys else EVERYTHING,
        pass_env=_texts(keys, "pass_env"),
        description=keys["description"].text() if "description" in keys else "",
        tools=_texts(keys, "tools"),
    )


def _step(node: Node, number: int) -> Step:
    keys = node.mapping(["name", "run", "timeout", "secrets"], required=["run"])
    timeout = None
    if limit := keys.get("timeout"):
        timeout = parse_duration(limit.text())
        if timeout is None:
            raise limit.error(f"'{limit.text()}' is not a time", DURATION_HINT)
    for item in _items(keys, "secrets"):
        if not re.fullmatch(VARIABLE_NAME, item.text()):
            raise item.error(
                "an item of 'secrets' is not a variable's name",
                "list names only; the values come from the caller's environment.",
            )
    return Step(
        name=keys["name"].text() if "name" in keys else f"step {number}",
        run=keys["run"].text(),
        timeout=timeout,
        secrets=_texts(keys, "secrets"),
    )


def _matrix(node: Node, jobs: Mapping[str, Job]) -> Matrix:
    keys = node.mapping(["jobs", "axes", "envs", "exclude"], required=["jobs"])
    for item in keys["jobs"].items():
        if item.text() not in jobs:
            raise item.error(
                f"unknown job '{item.text()}'",
                did_you_mean(item.text(), jobs) + "A matrix names jobs of this file.",
            )
    axes = {name: values.texts() for name, values in _named(keys, "axes").items()}
    if not 0 < math.prod(map(len, axes.values())) <= MAX_CELLS:
        raise keys["axes"].error(
            f"{node.what} must have 1 to {MAX_CELLS} cells", "check the length of each axis."
        )
    exclude = []
    for rule in _items(keys, "exclude"):
        values = rule.mapping(list(axes))
        for axis, value in values.items():
            if value.text() not in axes[axis]:
                raise value.error(
                    f"axis '{axis}' has no '{value.text()}'", f"it has {', '.join(axes[axis])}."
                )
        exclude.append({axis: value.text() for axis, value in values.items()})
    return Matrix(keys["jobs"].texts(), axes, _texts(keys, "envs"), tuple(exclude))
