"""The variables: those that the envs compose, and those that pass from the caller."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from tfci.config import settings
from tfci.inputs.checks import TEXT, check_variables, match
from tfci.inputs.difference import Difference, on_one_side, unequal
from tfci.inputs.editor import BY_THE_REPLAY, PlanEditor
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind
from tfci.inputs.options import OptionPair, has, pairs_in, rendered
from tfci.model.configured import Assignment
from tfci.model.plan import Plan
from tfci.model.recipe import Recipe
from tfci.model.record import Record
from tfci.source.git import Repository
from tfci.util.fingerprint import fingerprint
from tfci.util.masking import without_references

T = TypeVar("T")

CHANGES_NO_RESULT = {
    each.name
    for each in (
        *(settings.OUTPUT_DIR, settings.IDLE_SECONDS, settings.ENV_TIMEOUT, settings.INDEX_HTML),
        *(settings.TOOLS_CHANNEL, settings.DOCKER_PULL, settings.DISK_CACHE),
    )
}
_NAMES_A_RUN = r"(RUN|BUILD|JOB|PIPELINE|INVOCATION)_(ID|NUMBER|ATTEMPT|URL)$"
_BY_THE_CALLER = Assignment(env=None, file=None, line=None, value=None)


class VariablesKind(InputKind):
    fields = ("envs", "variables", "passed_env", "origins", "matrix_values")
    scopes = {
        rf"{_NAMES_A_RUN}|^(GITHUB|RUNNER|ACTIONS|CI|BUILDKITE|KOKORO)_": "occasion",
        f"^({'|'.join(CHANGES_NO_RESULT)})$": "occasion",
        r"^TFCI_(DOCKER_(ENABLE|ARGS)|HOST_IMAGE|GPU_ENABLE|REMOTE_\w+)$": "worker",
    }

    def values(self, plan: Plan) -> dict[str, str]:
        return plan.passed_env | plan.variables

    def differences(self, a: Record, b: Record, git: Repository | None) -> Iterator[Difference]:
        for name, first, second in sorted(unequal(self.values(a), self.values(b))):
            if re.search(_NAMES_A_RUN, name) and name not in (*a.variables, *b.variables):
                continue
            details: tuple[str, ...] = ()
            if first and second and (name.endswith("_ARGS") or name == settings.TOOLS.name):
                details = on_one_side(first.split(), second.split())
            yield Difference(
                "variable", name, first, second, _place(a, name), _place(b, name), details
            )
        digests = [(each.secrets_digest or ":").split(":", 1) for each in (a, b)]
        if digests[0][0] == digests[1][0] and digests[0] != digests[1]:  # under one key
            yield Difference("variable", "the secrets", "(their values)", "(other values)")

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        for name, a, b in sorted(unequal(self.values(good), self.values(bad))):
            pairs = enumerate(pairs_in(name, a or "", b or ""))
            parts = [
                _option(good, bad, name, n, each) for n, each in pairs if each.good != each.bad
            ]
            origin = origin_of(good if b is None else bad, name)
            whole = Cause(kind="variable", name=name, good=a, bad=b, origin=origin.place)
            yield from parts or [Factor(whole, bool(origin.file), (name,))]

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        """Whole variables are taken with each Factor's `variables`. This mixes their options."""
        for name in {each.variables[0] for each in taken if each.part is not None}:
            chosen = {each.part for each in taken if each.variables == (name,)}
            pairs = pairs_in(name, *(self.values(p).get(name, "") for p in (good, bad)))
            if len(chosen) < sum(each.good != each.bad for each in pairs):
                has_it = bad if name in self.values(bad) else good
                plan = _with_value(
                    with_variables_of(has_it, [name], plan), name, rendered(pairs, chosen)
                )
        return plan

    def to_recipe(self, plan: Plan) -> dict[str, Any]:
        return {
            "envs": plan.envs,
            "overrides": plan.overrides,
            "passed_env": plan.passed_env,
            "matrix_values": plan.matrix_values,
            "variables_hash": variables_hash(plan),
        }

    def from_recipe(self, recipe: Recipe) -> dict[str, Any]:
        given = recipe.overrides
        return {
            "envs": recipe.envs or (),
            "variables": given,
            "passed_env": recipe.passed_env,
            "matrix_values": recipe.matrix_values,
            "origins": {name: (replace(_BY_THE_CALLER, value=given[name]),) for name in given},
        }

    def check(self, recipe: Recipe, record: Record | None) -> None:
        match(TEXT, "job or env", *(recipe.envs or ()))
        for table in (recipe.overrides, recipe.passed_env, recipe.matrix_values):
            check_variables(table)
        check_variables(record.variables if record else {})

    def parameters(self, record: Record) -> Mapping[str, object]:
        return {"envs": record.envs, "variables": record.variables, "passedEnv": record.passed_env}


def variables_hash(plan: Plan) -> str:
    """Of a portable Plan. It is equal whichever secrets the caller has."""
    return fingerprint(
        {n: v for n, value in plan.variables.items() if (v := without_references(value))}
    )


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


def origin_of(plan: Plan, name: str, option: str | None = None) -> Assignment:
    """The last assignment, or for an option the one that brought it into the value."""
    own = [each for each in plan.origins.get(name, ()) if each.file != BY_THE_REPLAY]
    while option and own[1:] and has(own[-2].value or "", option):
        own.pop()
    return own[-1] if own else _BY_THE_CALLER


def _place(record: Record, name: str) -> str | None:
    origins = record.origins.get(name) or [_BY_THE_CALLER] * (name in record.passed_env)
    return origins[-1].place if origins else None


def _option(good: Plan, bad: Plan, name: str, number: int, pair: OptionPair) -> Factor:
    option = pair.bad or pair.good
    origin = origin_of(bad if pair.bad else good, name, option)
    cause = Cause(
        kind="limit" if pair.limit else "variable",
        name=pair.limit or name,
        good=pair.good or None,
        bad=pair.bad or None,
        flag=None if pair.limit else option,
        origin=origin.place,
    )
    return Factor(cause, bool(origin.file), (name,), number)


def _with_value(plan: Plan, name: str, value: str) -> Plan:
    editor = PlanEditor(plan)
    editor.assign(name, value)
    return editor.plan()
