"""What every kind of input can do. registry.py lists the kinds."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal

from msgspec.structs import replace

from tfci.inputs.difference import Difference, DifferenceKind, between, unequal
from tfci.inputs.factor import Cause, CauseKind, Factor
from tfci.model.plan import Plan
from tfci.model.recipe import Recipe
from tfci.model.record import Record
from tfci.source.git import Repository
from tfci.util.masking import Secrets

Values = Mapping[str, str | None]
# A value belongs to the job, to the worker that ran it, or to that one occasion.
Scope = Literal["job", "worker", "occasion"]


class InputKind:
    """A new kind needs only `fields` and `values`. The rest follows from those by default.

    Plans that are compared have the same paths, or else portable ones.
    """

    fields: tuple[str, ...] = ()  # of Plan. Those of a Step are like `steps.run`
    in_diff: DifferenceKind = "command"
    in_why: CauseKind = "input"
    name_in_why = ""  # if it is not that of its one value
    scopes: Mapping[str, Scope] = {}  # by a pattern for the names of its values; "job" for the rest

    def values(self, plan: Plan) -> Values:
        """Its identity, as texts by name."""
        return {}

    def scope(self, name: str) -> Scope:
        return next((s for pattern, s in self.scopes.items() if re.search(pattern, name)), "job")

    def unrecorded(self, plan: Plan) -> Iterable[str]:
        """What the run had of this kind, and its Plan or Record does not hold."""
        return ()

    def unverifiable(self, record: Record) -> Iterable[tuple[Scope, str]]:
        """Why equal values do not show that another run would get the same of this kind."""
        return (("worker", text) for text in self.unrecorded(record))

    def differences(self, a: Record, b: Record, git: Repository | None) -> Iterable[Difference]:
        """`git` has the objects of both sources, as far as they are at hand."""
        return between(self.in_diff, self.values(a), self.values(b))

    def factors(self, good: Plan, bad: Plan) -> Iterable[Factor]:
        """The differences that a trial can take, between two Plans of this machine."""
        for name, a, b in unequal(self.values(good), self.values(bad)):
            yield Factor(Cause(kind=self.in_why, name=self.name_in_why or name, good=a, bad=b))

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        """The Plan with these of its factors as in `bad`."""
        own = (name for name in self.fields if taken and "." not in name)
        return replace(plan, **{name: getattr(bad, name) for name in own})

    def to_recipe(self, plan: Plan) -> dict[str, Any]:
        """Its part of a repro line, which leaves out what the commit's files give."""
        return {name: getattr(plan, name) for name in self.fields if hasattr(Recipe, name)}

    def shortened(self, recipe: Recipe, plan: Plan) -> Recipe:
        """With only as much of this kind as a repro line has room for."""
        return recipe

    def from_recipe(self, recipe: Recipe) -> dict[str, Any]:
        """Its fields of a Plan, as far as a repro line has them."""
        return {name: getattr(recipe, name) for name in self.fields if hasattr(Recipe, name)}

    def check(self, recipe: Recipe, record: Record | None) -> None:
        """Raises ValueError for a foreign word that could act as an option or leave a folder."""

    def permissions(
        self, plan: Plan, secrets: Secrets, chosen: Collection[str]
    ) -> Iterable[tuple[str, str]]:
        """What a foreign Plan needs consent for, and why. `chosen` names the user's settings."""
        return ()

    def rows(self, plan: Plan) -> Iterable[tuple[str, str]]:
        """For `tfci show`."""
        return ()

    def parameters(self, record: Record) -> Mapping[str, object]:
        """For the provenance's `externalParameters`."""
        return self.values(record)

    def dependencies(self, record: Record) -> Iterable[dict[str, object]]:
        """For its `resolvedDependencies`."""
        return ()
