"""The variables in which two Plans differ, as factors."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from tfci.config import settings
from tfci.inputs import options
from tfci.inputs.editor import BY_THE_REPLAY
from tfci.inputs.factor import Cause, Factor
from tfci.model.configured import Assignment
from tfci.model.plan import Plan

T = TypeVar("T")

_BY_THE_CALLER = Assignment(env=None, file=None, line=None, value=None)


def with_variables_of(other: Plan, names: Collection[str], plan: Plan) -> Plan:
    def mixed(ours: dict[str, T], theirs: dict[str, T]) -> dict[str, T]:
        return {n: v for n, v in ours.items() if n not in names} | {
            name: theirs[name] for name in names if name in theirs
        }

    return replace(
        plan,
        variables=mixed(plan.variables, other.variables),
        passed_env=mixed(plan.passed_env, other.passed_env),
        origins=mixed(plan.origins, other.origins),
    )


class Variables:
    def __init__(self, good: Plan, bad: Plan, without: Collection[str]) -> None:
        self._good, self._bad = good, bad
        self._values = [each.passed_env | each.variables for each in (good, bad)]
        self._lines: dict[str, list[options.OptionPair]] = {}
        self._pairs: dict[int, tuple[str, int]] = {}  # by the id of a factor
        self.factors: list[Factor] = []
        for name in sorted({*self._values[0], *self._values[1]} - {*without}):
            if self._values[0].get(name) != self._values[1].get(name):
                self.factors += [*self._by_option(name)] or [self._whole(name)]

    def _whole(self, name: str) -> Factor:
        good, bad = (values.get(name) for values in self._values)
        origin = origin_of(self._good if bad is None else self._bad, name)
        cause = Cause(kind="variable", name=name, good=good, bad=bad, origin=origin.place)
        return Factor(cause, partial(with_variables_of, self._bad, [name]), bool(origin.file))

    def _by_option(self, name: str) -> Iterator[Factor]:
        if not name.endswith("_ARGS"):
            return
        split = options.docker_pairs if name == settings.DOCKER_ARGS.name else options.option_pairs
        self._lines[name] = split(*(values.get(name, "") for values in self._values))
        for number, pair in enumerate(self._lines[name]):
            if pair.good != pair.bad:
                factor = self._option(name, pair)
                self._pairs[id(factor)] = name, number
                yield factor

    def _option(self, name: str, pair: options.OptionPair) -> Factor:
        option = pair.bad or pair.good
        origin = origin_of(self._bad if pair.bad else self._good, name, option)
        cause = Cause(
            kind="limit" if pair.limit else "variable",
            name=pair.limit or name,
            good=pair.good or None,
            bad=pair.bad or None,
            flag=None if pair.limit else option,
            origin=origin.place,
        )
        return Factor(cause, is_from_files=bool(origin.file))

    def with_options(self, plan: Plan, taken: Collection[Factor]) -> Plan:
        """An option's factor has no `take`, since one value comes from several of them."""
        numbers: dict[str, set[int]] = {}
        for name, number in filter(None, (self._pairs.get(id(each)) for each in taken)):
            numbers.setdefault(name, set()).add(number)
        for name, chosen in numbers.items():
            pairs = self._lines[name]
            if len(chosen) == sum(pair.good != pair.bad for pair in pairs):
                plan = with_variables_of(self._bad, [name], plan)
                continue
            if name in self._values[1]:
                plan = with_variables_of(self._bad, [name], plan)
            value = {name: options.rendered(pairs, chosen)}
            if name in plan.variables:
                mixed = Assignment(env=None, file=BY_THE_REPLAY, line=None, value=value[name])
                origins = {name: (*plan.origins.get(name, ()), mixed)}
                plan = replace(
                    plan, variables=plan.variables | value, origins=plan.origins | origins
                )
            else:
                plan = replace(plan, passed_env=plan.passed_env | value)
        return plan


def origin_of(plan: Plan, name: str, option: str | None = None) -> Assignment:
    """The last assignment, or for an option the one that brought it into the value."""
    own = [each for each in plan.origins.get(name, ()) if each.file != BY_THE_REPLAY]
    while option and own[1:] and options.has(own[-2].value or "", option):
        own.pop()
    return own[-1] if own else _BY_THE_CALLER
