"""Reading and checking the `matrices` of ci/jobs.yaml."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

from tfci.config.fields import check_variable_name
from tfci.config.keys import MATRIX
from tfci.config.matrix import Cell, Matrix, Rule
from tfci.config.yaml_nodes import Keys, Node
from tfci.util.errors import did_you_mean

MAX_CELLS = 10_000  # for each job of a matrix
MAX_CELLS_IN_ALL = 200_000

ByJob = Mapping[str, tuple[str, ...]]


def read_matrices(nodes: Mapping[str, Node], needs: ByJob, envs: ByJob) -> dict[str, Matrix]:
    """`needs` has an entry for each job of the file."""
    matrices, room = {}, MAX_CELLS_IN_ALL
    for name, node in nodes.items():
        matrix = matrices[name] = _matrix(node, needs, envs)
        rules = ({"job": matrix.jobs} | r for r in (matrix.axes | matrix.values, *matrix.include))
        if (room := room - sum(map(_count, rules))) < 0:
            message = f"the matrices have more than {MAX_CELLS_IN_ALL} cells in all"
            raise node.error(
                message,
                "a matrix has a cell for each job and each combination of its axes: use fewer "
                "values.",
            )
        if any(needs[job] for job in _known(matrix.jobs, {}, matrix.include)["job"]):
            _check_needs(node, matrix.cells())
    return matrices


def _count(lists: Rule) -> int:
    return math.prod(map(len, lists.values()))


def _matrix(node: Node, needs: ByJob, envs: ByJob) -> Matrix:
    keys = node.section(MATRIX)
    for item in keys["jobs"].items():
        _check_job(item.text(), item, needs)
    axes = {name: each.texts() for name, each in keys["axes"].mapping().items()}
    values = _values(keys["values"].mapping(), axes)
    if not 0 < _count(axes | values) <= MAX_CELLS:
        raise keys.get("axes", node).error(
            f"{node.what} must have 1 to {MAX_CELLS} cells",
            "a cell is one job with one value of each axis, so check the length of each axis.",
        )
    include = tuple(_included(item, axes | values, needs) for item in keys["include"].items())
    known = _known(keys["jobs"].texts(), axes | values, include)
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
        values=values,
        include=include,
        per=_per(keys, known, include),
        job_envs=envs,
    )


def _check_job(name: str, node: Node, jobs: Collection[str]) -> None:
    if name not in jobs:
        raise node.error(
            f"unknown job '{name}'", did_you_mean(name, jobs) + "A matrix names jobs of this file."
        )


def _values(nodes: Mapping[str, Node], axes: Rule) -> Rule:
    for name, node in nodes.items():
        check_variable_name(name, node)
        if name in ("job", "cell", *axes):
            raise node.error(f"'{name}' is the name of an axis already", "rename one of the two.")
    return {
        name: tuple(item.text(may_be_empty=True) for item in node.items())
        for name, node in nodes.items()
    }


def _one_or_more(node: Node) -> tuple[str, ...]:
    return tuple(
        item.text(may_be_empty=True) for item in (node.items() if node.is_list else [node])
    )


def _included(node: Node, axes: Rule, jobs: Collection[str]) -> Rule:
    given = node.mapping(["job", *axes])
    rule = {key: _one_or_more(each) for key, each in given.items()}
    for job in rule.get("job", ()):
        _check_job(job, given["job"], jobs)
    if not 0 < _count(rule) <= MAX_CELLS:
        raise node.error(f"{node.what} must add 1 to {MAX_CELLS} cells", "check its lists.")
    return rule


def _known(jobs: tuple[str, ...], axes: Rule, include: Sequence[Rule]) -> Rule:
    """The values that `job` and each axis have in any cell."""
    return {
        key: tuple(dict.fromkeys((*its, *(v for rule in include for v in rule.get(key, ())))))
        for key, its in {"job": jobs, **axes}.items()
    }


def _per(keys: Keys, known: Rule, include: Sequence[Rule]) -> dict[str, tuple[str, ...]]:
    axes, per = [axis for axis in known if axis != "job"], {}
    for job, node in keys["per"].mapping(known["job"]).items():
        per[job] = node.texts()
        if unknown := next((axis for axis in per[job] if axis not in axes), None):
            has = f"It has {', '.join(axes) or 'none'}."
            raise node.error(
                f"the matrix has no axis '{unknown}'", did_you_mean(unknown, axes) + has
            )
        for rule, item in zip(include, keys["include"].items(), strict=True):
            if job in rule.get("job", ()) and (fixed := rule.keys() - {"job", *per[job]}):
                raise item.error(
                    f"'{job}' does not vary over '{min(fixed)}'", "add that axis to its `per`."
                )
    return per


def _rules(node: Node, known: Rule) -> tuple[Rule, ...]:
    rules = []
    for item in node.items():
        rule = {}
        for key, given in item.mapping(list(known)).items():
            rule[key] = _one_or_more(given)
            for unknown in (each for each in rule[key] if each not in known[key]):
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
                "list the needed job under `jobs`, and exclude or include both cells or neither.",
            )
