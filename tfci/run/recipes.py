"""A run as a Recipe and a repro line, and the checks on one from elsewhere."""

from tfci.inputs.checks import match
from tfci.model.outcome import outcome_of
from tfci.model.paths import ANYWHERE
from tfci.model.plan import Plan
from tfci.model.recipe import Hardware, Recipe
from tfci.model.record import RUN_ID, Machine, Record
from tfci.model.repro_line import line_of
from tfci.registry import INPUT_KINDS
from tfci.util.codec import narrowed
from tfci.util.errors import UsageError


def recipe_of(plan: Plan, machine: Machine) -> Recipe:
    portable = plan.moved(machine.paths, ANYWHERE)
    parts = {k: v for kind in INPUT_KINDS for k, v in kind.to_recipe(portable).items()}
    if isinstance(plan, Record):
        parts |= {"id": plan.id, "outcome": outcome_of(plan)}
    return Recipe(**parts, paths=ANYWHERE, hardware=narrowed(machine, Hardware))


def repro_line(record: Record) -> str:
    recipe = recipe_of(record, record.machine)
    for kind in INPUT_KINDS:
        recipe = kind.shortened(recipe, record)
    return line_of(recipe)


def check_run(recipe: Recipe, record: Record | None, name: str) -> None:
    try:
        match(RUN_ID, "id", recipe.id)
        for kind in INPUT_KINDS:
            kind.check(recipe, record)
    except ValueError as problem:
        raise UsageError(
            f"cannot use {name}: {problem}", "it is damaged or was tampered with; get it again."
        ) from None
