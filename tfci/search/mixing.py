"""All but the source in which two Plans differ, as factors, and the Plans between the two."""

from collections.abc import Collection

from tfci.inputs.factor import Factor
from tfci.inputs.variables import VariablesKind, with_variables_of
from tfci.model.plan import Plan
from tfci.registry import INPUT_KINDS


class Mixer:
    def __init__(self, good: Plan, bad: Plan) -> None:
        self._good, self._bad = good, bad
        self._by_kind = {kind: [*kind.factors(good, bad)] for kind in INPUT_KINDS}
        (variables,) = (kind for kind in INPUT_KINDS if isinstance(kind, VariablesKind))
        others = (
            each for kind, its in self._by_kind.items() if kind is not variables for each in its
        )
        covered = {name for each in others for name in each.variables}
        self._by_kind[variables] = [
            f for f in self._by_kind[variables] if covered.isdisjoint(f.variables)
        ]
        self.factors = [each for its in self._by_kind.values() for each in its]

    def plan(self, taken: Collection[Factor], start: Plan) -> Plan:
        """`start` is the good Plan, perhaps with another commit's steps."""
        plan = with_variables_of(
            self._bad, [name for each in taken for name in each.variables], start
        )
        for kind, its in self._by_kind.items():
            plan = kind.take(plan, self._good, self._bad, [each for each in its if each in taken])
        return plan
