"""The artifacts that a run gets from the jobs that its own job needs."""

from collections.abc import Iterator

from tfci.inputs.checks import check_paths
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind, Values
from tfci.model.plan import Plan
from tfci.model.recipe import Recipe
from tfci.model.record import Record

_MOST_SHOWN = 20


class NeededKind(InputKind):
    fields = ("inputs",)

    def values(self, plan: Plan) -> Values:
        return {f"input {each.path}": f"sha256:{each.sha256}" for each in plan.inputs}

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        first, second = ({(i.path, i.sha256) for i in each.inputs} for each in (good, bad))
        if first != second:
            a, b = (", ".join(sorted({f"run {i.run}" for i in p.inputs})) for p in (good, bad))
            jobs = ", ".join(sorted({each.job for each in (*good.inputs, *bad.inputs)}))
            paths = tuple(sorted({path for path, _ in first ^ second}))
            yield Factor(
                Cause(kind="input", name=jobs, good=a or None, bad=b or None, details=paths)
            )

    def check(self, recipe: Recipe, record: Record | None) -> None:
        check_paths("input", *(n for i in recipe.inputs for n in (i.job, i.cell or "", i.name)))

    def rows(self, plan: Plan) -> Iterator[tuple[str, str]]:
        return (("input", f"{i.path} sha256:{i.sha256}") for i in plan.inputs[:_MOST_SHOWN])

    def dependencies(self, record: Record) -> Iterator[dict[str, object]]:
        return ({"name": each.path, "digest": {"sha256": each.sha256}} for each in record.inputs)
