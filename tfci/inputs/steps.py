"""The job: its steps, and which of their files count."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from tfci.config.keys import MAX_RETRIES
from tfci.inputs.checks import TEXT, check_paths, check_variables, match, require
from tfci.inputs.difference import Difference, unequal
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind, Values
from tfci.model.configured import VARIABLE_NAME, Step
from tfci.model.paths import has_stars_in_a_name, stays_within
from tfci.model.plan import COMMAND_JOB, Plan
from tfci.model.recipe import Recipe
from tfci.model.record import Record
from tfci.source.git import Repository
from tfci.util.codec import narrowed

_ORDER = "order of the steps"
_KEYS = ("working_directory", "when", "continue_on_error", "retries", "shell")
_PLAIN = Step(name="", run="")


class StepsKind(InputKind):
    fields = (
        *("job", "artifact_globs", "report_globs"),
        *(f"steps.{name}" for name in ("name", "run", "secrets", "env", "inherited", *_KEYS)),
    )

    def values(self, plan: Plan) -> Values:
        steps = plan.steps
        return {
            "job": plan.job,
            **{f"step '{step.name}'": step.run for step in steps},
            **{f"secrets of '{s.name}'": " ".join(s.secrets) for s in steps if s.secrets},
            **{f"{key} of '{s.name}'": text for s in steps for key, text in step_keys(s).items()},
            _ORDER: shlex.join(step.name for step in steps) if steps[1:] else None,
            "artifacts": shlex.join(plan.artifact_globs),
            "reports": shlex.join(plan.report_globs) or None,
        }

    def differences(self, a: Record, b: Record, git: Repository | None) -> Iterator[Difference]:
        are_the_same_steps = {step.name for step in a.steps} == {step.name for step in b.steps}
        return (d for d in super().differences(a, b, git) if are_the_same_steps or d.name != _ORDER)

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        if (good.job != bad.job or _commands(good) != _commands(bad)) and not follow_the_files(
            good, bad
        ):
            a, b = (_in_words(each, by_name=good.job != bad.job) for each in (good, bad))
            name = "job" if good.job != bad.job else "command"
            changed = unequal(self.values(good), self.values(bad)) if a == b else ()
            details = tuple(f"{n}: {x or 'none'} -> {y or 'none'}" for n, x, y in changed)
            yield Factor(Cause(kind="command", name=name, good=a, bad=b, details=details))

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        plan = super().take(plan, good, bad, taken)
        return replace(plan, steps=bad.steps, upstream=bad.upstream) if taken else plan

    def to_recipe(self, plan: Plan) -> dict[str, Any]:
        has_run = plan.job == COMMAND_JOB
        steps = (
            replace(narrowed(s, Step), run=s.run * has_run, env={}, shell=None, inherited={})
            for s in plan.steps
        )
        return {"job": plan.job, "steps": tuple(steps)}

    def from_recipe(self, recipe: Recipe) -> dict[str, Any]:
        name = str(recipe.job)
        script = Step(name=PurePosixPath(name).name, run=shlex.quote(name))
        return {"job": name, "steps": recipe.steps or (script,), "artifact_globs": ()}

    def check(self, recipe: Recipe, record: Record | None) -> None:
        match(TEXT, "job or env", recipe.job)
        require(recipe.id is None or recipe.job is not None, "job")
        for step in (record or recipe).steps:
            match(TEXT, "step", step.run)
            match(VARIABLE_NAME, "secret's name", *step.secrets)
            check_variables(step.env)
            check_paths("working directory", step.working_directory)
            require(0 <= step.retries <= MAX_RETRIES, "number of retries")
        if record:
            require(bool(record.steps) and record.steps[0].when != "failure", "list of steps")
            check_paths("artifact", *(each.name for each in (*record.artifacts, *record.reports)))
            for glob in (*record.artifact_globs, *record.report_globs):
                is_valid = bool((path := PurePosixPath(glob)).parts) and stays_within(glob)
                require(is_valid and not has_stars_in_a_name(path), "artifact glob")


def follow_the_files(good: Plan, bad: Plan) -> bool:
    """Whether it is one job, whose definition the source changes."""
    is_one_job = good.job == bad.job != COMMAND_JOB and not (good.imported or bad.imported)
    return (
        is_one_job and _commands(good) != _commands(bad) and good.source.state != bad.source.state
    )


def step_keys(step: Step) -> dict[str, str]:
    """Its variables, and those of its other keys that it does not leave out."""
    given = {key: getattr(step, key) for key in _KEYS if getattr(step, key) != getattr(_PLAIN, key)}
    texts = {key: "true" if value is True else str(value) for key, value in given.items()}
    return texts | {f"${name}": value for name, value in (step.inherited | step.env).items()}


def _commands(plan: Plan) -> list[tuple[object, ...]]:
    return [(step.name, step.run, step.secrets, step_keys(step)) for step in plan.steps]


def _in_words(plan: Plan, *, by_name: bool) -> str:
    is_named = by_name and plan.job != COMMAND_JOB
    return plan.job if is_named else "; ".join(step.run for step in plan.steps)
