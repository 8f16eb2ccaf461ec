"""The git refs that a job's scripts name, such as the branch that they compare with."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tfci.inputs.checks import match
from tfci.inputs.difference import unequal
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind, Values
from tfci.model.plan import BASE_REF, GIT_OBJECT_ID, Plan
from tfci.model.recipe import Recipe
from tfci.model.record import Record


class RefsKind(InputKind):
    fields = ("refs",)

    def values(self, plan: Plan) -> Values:
        return {f"ref {name}": commit for name, commit in plan.refs.items()}

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        for name, a, b in unequal(good.refs, bad.refs):
            yield Factor(Cause(kind="ref", name=name, good=a, bad=b))

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        refs = good.refs | {each.cause.name: each.cause.bad for each in taken}
        return replace(plan, refs={name: commit for name, commit in refs.items() if commit})

    def check(self, recipe: Recipe, record: Record | None) -> None:
        match(BASE_REF, "ref", *recipe.refs)
        match(GIT_OBJECT_ID, "git id", *recipe.refs.values())
