"""A Recipe's Plan: an outline from the Recipe alone, or the whole from its commit's files."""

import os
import shlex
from collections.abc import Mapping
from datetime import date
from pathlib import PurePosixPath

from msgspec.structs import replace

from tfci.config import bash
from tfci.config.compose import compose
from tfci.config.jobs import Job
from tfci.config.project import Project
from tfci.config.workspace import Workspace
from tfci.jobs import planner, target
from tfci.model.configured import Assignment, Step
from tfci.model.paths import stays_within
from tfci.model.plan import COMMAND_JOB, Plan, SandboxSpec
from tfci.model.recipe import Recipe
from tfci.replay.original import job_stem
from tfci.util.masking import Secrets, without_references


def outline(recipe: Recipe, job: Job | None) -> Plan:
    """Evaluates nothing. `job` is the best guess at a job whose steps the Recipe does not list."""
    name = job.name if job else str(recipe.job)
    guessed = job.steps if job else (Step(name=PurePosixPath(name).name, run=shlex.quote(name)),)
    return Plan(
        job=name,
        envs=recipe.envs or (),
        variables=recipe.overrides,
        origins={
            variable: (Assignment(env=None, file=None, line=None, value=value),)
            for variable, value in recipe.overrides.items()
        },
        passed_env=recipe.passed_env,
        date=str(recipe.date),
        source=recipe.source,
        root=recipe.root,
        toolchain=None,
        sandbox=recipe.sandbox or SandboxSpec(kind="auto"),
        steps=recipe.steps or guessed,
        artifact_globs=(),
        warnings=(),
        release=recipe.release,
        inputs=recipe.inputs,
        refs=recipe.refs,
    )


def find_job(workspace: Workspace, name: str) -> Job:
    """A job or a script, however loosely it is named."""
    root, jobs = workspace.project.root, workspace.jobs.jobs
    parts = PurePosixPath(name.lstrip("/")).parts
    stem = job_stem(name)
    # CI's path to a script starts with folders of its own.
    endings = ["/".join(parts[start:]) for start in range(len(parts))]
    guesses = filter(stays_within, [*endings, stem, f"ci/official/{stem}.sh"])
    found = (guess for guess in guesses if guess in jobs or os.path.isfile(root / guess))  # noqa: PTH113
    return target.named_job(workspace, next(found, name), root)


def recompose(
    recipe: Recipe,
    project: Project,
    machine_variables: Mapping[str, str],
    secrets: Secrets,
    evaluate: bash.Evaluator,
) -> Plan:
    known = secrets.refillable()
    given = {
        name: secrets.refill(kept)
        for name, value in (recipe.passed_env | recipe.overrides).items()
        if (kept := without_references(value, known)) or not value
    }
    workspace = Workspace.open(project, {**machine_variables, **given}, secrets)
    if recipe.job == COMMAND_JOB and recipe.steps:
        job = Job(COMMAND_JOB, recipe.steps)
    else:
        job = find_job(workspace, str(recipe.job))
    # The line has each limit as it was, also one from --timeout.
    limits = {step.name: step.timeout for step in recipe.steps}
    steps = tuple(replace(step, timeout=limits.get(step.name, step.timeout)) for step in job.steps)
    job = replace(job, steps=steps, pass_env=tuple(recipe.passed_env))

    selection = workspace.jobs.default if recipe.envs is None else ",".join(recipe.envs)
    if recipe.id is None:  # a line's envs are complete
        selection = planner.selection_for(job, selection, workspace)
    config = compose(project, selection, workspace.caller, secrets, evaluate)
    day = date.fromisoformat(str(recipe.date))
    plan = planner.make_plan(workspace, job, config, day, replaying=True)
    # A command's references are still those of the original, which make_plan took for text.
    steps = steps if job.name == COMMAND_JOB else plan.steps
    by_set = {name: value for name, value in recipe.overrides.items() if name in plan.variables}
    return replace(
        plan,
        variables=plan.variables | by_set,
        passed_env=plan.passed_env | recipe.passed_env,
        steps=steps,
        root=recipe.root,
        warnings=(),
        release=recipe.release or plan.release,
        inputs=recipe.inputs,
        refs=recipe.refs,
    )
