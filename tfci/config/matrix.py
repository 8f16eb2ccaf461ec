"""A matrix of ci/jobs.yaml, and its cells."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from tfci.util.fingerprint import fingerprint
from tfci.util.lists import split_list

DEFAULT_RUNNER = "default"
_LONGEST_NAME = 120

# The values that each axis, or `job`, may have for a cell to match.
Rule = dict[str, tuple[str, ...]]


def file_name(job: str, envs: Sequence[str], values: Sequence[str] = ()) -> str:
    """Readable, safe in a path or URL, and different for any other job or lists of that length."""
    joined = "-".join((job, *envs, *values))
    is_plain = (
        re.fullmatch(r"\w[\w-]*", job, re.ASCII)
        and all(re.fullmatch(r"\w+", env, re.ASCII) for env in envs)
        and all(re.fullmatch(r"\w+(\.\w+)*", value, re.ASCII) for value in values)
    )
    if is_plain and len(joined) <= _LONGEST_NAME:
        return joined
    readable = re.sub(r"^-|[^\w-]", "_", joined, flags=re.ASCII)[:_LONGEST_NAME]
    return f"{readable}-{fingerprint(job, [*envs, *values])[:8]}"


def with_envs(selection: str, more: Sequence[str]) -> str:
    """An env that appends to a variable must not be loaded twice."""
    present = split_list(selection)
    return ",".join(filter(None, (selection, *(env for env in more if env not in present))))


class Cell(Struct, frozen=True, kw_only=True):
    job: str
    values: dict[str, str]  # by each axis that its job varies over
    selection: str  # its value of TFCI
    optional: bool = False
    runner: str = DEFAULT_RUNNER
    needs: tuple[str, ...] = ()  # the names of other cells
    variables: dict[str, str] = {}  # from the axes of plain values

    @property
    def name(self) -> str:
        envs = [value for axis, value in self.values.items() if axis not in self.variables]
        plain = [value for axis, value in self.values.items() if axis in self.variables]
        return file_name(self.job, envs, plain)


class Matrix(Struct, frozen=True):
    jobs: tuple[str, ...]
    axes: dict[str, tuple[str, ...]]
    envs: tuple[str, ...]
    exclude: tuple[Rule, ...]
    optional: tuple[Rule, ...] = ()
    runners: dict[str, tuple[Rule, ...]] = {}  # by label
    needs: Mapping[str, tuple[str, ...]] = {}  # of each job
    isolate: bool = False
    values: dict[str, tuple[str, ...]] = {}  # by variable
    include: tuple[Rule, ...] = ()
    per: dict[str, tuple[str, ...]] = {}  # by job
    job_envs: Mapping[str, tuple[str, ...]] = {}

    def cells(self) -> list[Cell]:
        """Each needs the cells of a job that agree with it on the axes that both vary over."""
        cells = {cell.name: cell for cell in self._cells()}

        @cache
        def names_by_values(job: str, axes: tuple[str, ...]) -> dict[tuple[str, ...], list[str]]:
            found: dict[tuple[str, ...], list[str]] = {}
            for name, cell in cells.items():
                if cell.job == job:
                    found.setdefault(tuple(map(cell.values.__getitem__, axes)), []).append(name)
            return found

        def needed_by(cell: Cell) -> Iterator[str]:
            for job in self.needs.get(cell.job, ()):
                shared = tuple(axis for axis in self._axes_of(job) if axis in cell.values)
                found = names_by_values(job, shared).get(tuple(cell.values[a] for a in shared))
                yield from found or [self._cell(job, cell.values).name]  # which it lacks

        return [replace(cell, needs=tuple(needed_by(cell))) for cell in cells.values()]

    def selections(self) -> Iterator[str]:
        """Each value of TFCI that a cell has."""
        return iter(dict.fromkeys(cell.selection for cell in self._cells()))

    def _axes_of(self, job: str) -> list[str]:
        return [a for a in (*self.axes, *self.values) if job not in self.per or a in self.per[job]]

    def _cells(self) -> Iterator[Cell]:
        for job in self.jobs:
            for cell in self._combinations(job, self.axes | self.values):
                if not _matches(self.exclude, {"job": job, **cell.values}):
                    yield cell
        for rule in self.include:
            for job in rule.get("job", self.jobs):
                yield from self._combinations(job, rule)

    def _combinations(self, job: str, lists: Rule) -> Iterator[Cell]:
        axes = [axis for axis in self._axes_of(job) if axis in lists]
        for values in itertools.product(*(lists[axis] for axis in axes)):
            yield self._cell(job, dict(zip(axes, values, strict=True)))

    def _cell(self, job: str, given: Mapping[str, str]) -> Cell:
        every = {axis: its[0] for axis, its in (self.axes | self.values).items()}
        own = {axis: given.get(axis, every[axis]) for axis in self._axes_of(job)}
        every, facts = every | own, {"job": job, **own}
        labels = (label for label, rules in self.runners.items() if _matches(rules, facts))
        selection = ",".join((*(every[axis] for axis in self.axes), *self.envs))
        return Cell(
            job=job,
            values=own,
            selection=with_envs(selection, self.job_envs.get(job, ())),
            optional=_matches(self.optional, facts),
            runner=next(labels, DEFAULT_RUNNER),
            variables={name: every[name] for name in self.values},
        )


def _matches(rules: Sequence[Rule], facts: Mapping[str, str]) -> bool:
    return any(all(facts.get(key) in values for key, values in rule.items()) for rule in rules)
