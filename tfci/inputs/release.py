"""The day of a run, and the release that it is part of. Steps get both as variables."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date

from tfci.config import settings
from tfci.inputs.checks import match, require
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind, Scope, Values
from tfci.model.configured import RELEASE_CHANNEL
from tfci.model.paths import Paths
from tfci.model.plan import Plan
from tfci.model.recipe import Recipe
from tfci.model.record import Record


class DateKind(InputKind):
    fields = ("date",)
    in_diff = "machine"

    def values(self, plan: Plan, paths: Paths) -> Values:
        return {"date": plan.date}

    def scope(self, name: str) -> Scope:
        return "occasion"

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        if (a := good.date) != (b := bad.date):
            yield Factor(Cause(kind="variable", name=settings.DATE_VARIABLE, good=a, bad=b))

    def check(self, recipe: Recipe, record: Record | None) -> None:
        is_valid = (recipe.id, recipe.date) == (None, None)
        with suppress(ValueError):
            is_valid = date.fromisoformat(recipe.date or "").isoformat() == recipe.date
        require(is_valid, "date")

    def rows(self, plan: Plan) -> Iterable[tuple[str, str]]:
        return ()


class ReleaseKind(InputKind):
    fields = ("release",)

    def values(self, plan: Plan, paths: Paths) -> Values:
        return {"version": plan.release.version if plan.release else None}

    def scope(self, name: str) -> Scope:
        return "occasion"

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        if good.release != bad.release:
            a, b = (each.release.version if each.release else None for each in (good, bad))
            yield Factor(Cause(kind="variable", name=settings.VERSION_VARIABLE, good=a, bad=b))

    def check(self, recipe: Recipe, record: Record | None) -> None:
        if recipe.release:
            match(RELEASE_CHANNEL, "channel", recipe.release.channel)
            match(r"\d[\w.!+]*", "version", recipe.release.version)

    def rows(self, plan: Plan) -> Iterator[tuple[str, str]]:
        if plan.release:
            yield "release", f"{plan.release.channel} {plan.release.version}"
