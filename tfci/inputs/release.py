"""The day of a run, and the release that it is part of. Steps get both as variables."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from tfci.config import settings
from tfci.inputs.checks import match, require
from tfci.inputs.kind import InputKind, Values
from tfci.model.configured import RELEASE_CHANNEL
from tfci.model.plan import Plan
from tfci.model.recipe import Recipe
from tfci.model.record import Record


class DateKind(InputKind):
    fields = ("date",)
    in_diff, in_why, name_in_why = "machine", "variable", settings.DATE_VARIABLE
    scopes = {"": "occasion"}

    def values(self, plan: Plan) -> Values:
        return {"date": plan.date}

    def check(self, recipe: Recipe, record: Record | None) -> None:
        is_valid = (recipe.id, recipe.date) == (None, None)
        with suppress(ValueError):
            is_valid = date.fromisoformat(recipe.date or "").isoformat() == recipe.date
        require(is_valid, "date")


class ReleaseKind(InputKind):
    fields = ("release",)
    in_why, name_in_why = "variable", settings.VERSION_VARIABLE
    scopes = {"": "occasion"}

    def values(self, plan: Plan) -> Values:
        return {"version": plan.release.version if plan.release else None}

    def check(self, recipe: Recipe, record: Record | None) -> None:
        if recipe.release:
            match(RELEASE_CHANNEL, "channel", recipe.release.channel)
            match(r"\d[\w.!+]*", "version", recipe.release.version)

    def rows(self, plan: Plan) -> Iterator[tuple[str, str]]:
        if plan.release:
            yield "release", f"{plan.release.channel} {plan.release.version}"

    def parameters(self, record: Record) -> dict[str, object]:
        return {"release": record.release}
