"""A matrix of ci/jobs.yaml, and its cells."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from tfci.config.yaml_nodes import Node
from tfci.util.errors import did_you_mean
from tfci.util.fingerprint import fingerprint

MAX_CELLS = 10_000  # for each job of a matrix
MAX_CELLS_IN_ALL = 200_000
DEFAULT_RUNNER = "default"
MATRIX_KEYS = {
    "jobs": "The jobs that each combination runs. Required.",
    "axes": "Lists of envs, by name. A cell takes one from each.",
    "envs": "Envs that follow those of the axes in every cell.",
    "exclude": "Rules for cells to leave out. A rule gives values for axes or for `job`.",
    "optional": "Rules for cells whose failure does not fail the matrix.",
    "runners": "Rules by runner label, for cells that need a special worker.",
    "isolate": "With `true`, each cell gets its own copy of one snapshot of the checkout.",
}
_LONGEST_NAME = 120

# The values that each axis, or `job`, may have for a cell to match.
Rule = dict[str, tuple[str, ...]]


def file_name(job: str, envs: Sequence[str]) -> str:
    """Readable, safe in a path or URL, and different for any other job or list of that length."""
    joined = "-".join((job, *envs))
    is_plain = re.fullmatch(r"\w[\w-]*", job, re.ASCII) and all(
        re.fullmatch(r"\w+", env, re.ASCII) for env in envs
    )
    if is_plain and len(joined) <= _LONGEST_NAME:
        return joined
    readable = re.sub(r"^-|[^\w-]", "_", joined, flags=re.ASCII)[:_LONGEST_NAME]
    return f"{readable}-{fingerprint(job, envs)[:8]}"


class Cell(Struct, frozen=True, kw_only=True):
    job: str
    values: dict[str, str]  # by axis
    selection: str  # its value of TFCI
    optional: bool = False
    runner: str = DEFAULT_RUNNER
    needs: tuple[str, ...] = ()  # the names of other cells

    @property
    def name(self) -> str:
        return file_name(self.job, [*self.values.values()])


class Matrix(Struct, frozen=True):
    jobs: tuple[str, ...]
    axes: dict[str, tuple[str, ...]]
    envs: tuple[str, ...]
    exclude: tuple[Rule, ...]
    optional: tuple[Rule, ...] = ()
    runners: dict[str, tuple[Rule, ...]] = {}  # by label
    needs: Mapping[str, tuple[str, ...]] = {}  # of each job
    isolate: bool = False

    def cells(self) -> list[Cell]:
        return list({cell.name: cell for cell in self._cells()}.values())

    def selections(self) -> Iterator[str]:
        """Each value of TFCI that a cell has."""
        return iter(dict.fromkeys(cell.selection for cell in self._cells()))

    def _cells(self) -> Iterator[Cell]:
        for job, *values in itertools.product(self.jobs, *self.axes.values()):
            by_axis = dict(zip(self.axes, values, strict=True))
            facts = {"job": job, **by_axis}
            if _matches(self.exclude, facts):
                continue
            labels = (label for label, rules in self.runners.items() if _matches(rules, facts))
            yield Cell(
                job=job,
                values=by_axis,
                selection=",".join((*values, *self.envs)),
                optional=_matches(self.optional, facts),
                runner=next(labels, DEFAULT_RUNNER),
                needs=tuple(file_name(needed, values) for needed in self.needs.get(job, ())),
            )


def _matches(rules: Sequence[Rule], facts: Mapping[str, str]) -> bool:
    return any(all(facts[key] in values for key, values in rule.items()) for rule in rules)


def read_matrices(
    nodes: Mapping[str, Node], needs: Mapping[str, tuple[str, ...]]
) -> dict[str, Matrix]:
    """`needs` has an entry for each job of the file."""
    matrices, room = {}, MAX_CELLS_IN_ALL
    for name, node in nodes.items():
        matrix = matrices[name] = _matrix(node, needs)
        if (room := room - math.prod(map(len, (matrix.jobs, *matrix.axes.values())))) < 0:
            message = f"the matrices have more than {MAX_CELLS_IN_ALL} cells in all"
            raise node.error(message, "each job of a matrix takes every combination: use fewer.")
        if any(needs[job] for job in matrix.jobs):
            _check_needs(node, matrix.cells())
    return matrices


def _matrix(node: Node, needs: Mapping[str, tuple[str, ...]]) -> Matrix:
    keys = node.mapping([*MATRIX_KEYS], required=["jobs"])
    for item in keys["jobs"].items():
        if item.text() not in needs:
            raise item.error(
                f"unknown job '{item.text()}'",
                did_you_mean(item.text(), needs) + "A matrix names jobs of this file.",
            )
    axes = {name: each.texts() for name, each in keys["axes"].mapping().items()}
    if not 0 < math.prod(map(len, axes.values())) <= MAX_CELLS:
        raise keys["axes"].error(
            f"{node.what} must have 1 to {MAX_CELLS} cells", "check the length of each axis."
        )
    known = {"job": keys["jobs"].texts(), **axes}
    runners = keys["runners"].mapping()
    for label, rules in runners.items():
        if not re.fullmatch(r"\w[\w.-]*", label, re.ASCII):
            raise rules.error(f"'{label}' is not a runner's label", "use a word such as gpu.")
    return Matrix(
        jobs=keys["jobs"].texts(),
        axes=axes,
        envs=keys["envs"].texts(),
        exclude=_rules(keys["exclude"], known),
        optional=_rules(keys["optional"], known),
        runners={label: _rules(rules, known) for label, rules in runners.items()},
        needs=needs,
        isolate=keys.flag("isolate", False),
    )


def _rules(node: Node, known: Rule) -> tuple[Rule, ...]:
    rules = []
    for item in node.items():
        rule = {}
        for key, given in item.mapping(list(known)).items():
            rule[key] = given.texts() if given.is_list else (given.text(),)
            if unknown := next((each for each in rule[key] if each not in known[key]), None):
                raise given.error(
                    f"axis '{key}' has no '{unknown}'", f"it has {', '.join(known[key])}."
                )
        rules.append(rule)
    return tuple(rules)


def _check_needs(node: Node, cells: Sequence[Cell]) -> None:
    names = {cell.name for cell in cells}
    for cell in cells:
        if lacking := next((name for name in cell.needs if name not in names), None):
            raise node.error(
                f"the cell {cell.name} needs {lacking}, which {node.what} does not have",
                "list the needed job under `jobs`, and exclude both cells or neither.",
            )
