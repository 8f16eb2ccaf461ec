"""A Recipe's Plan: an outline from the Recipe alone, or the whole from its commit's files."""

import os
from datetime import date
from pathlib import PurePosixPath

from msgspec.structs import replace

from tfci.config import bash
from tfci.config.compose import with_job_variables
from tfci.config.jobs import Job
from tfci.config.release import release_of
from tfci.config.substitution import named_in
from tfci.jobs import target
from tfci.jobs.plan import plan_job
from tfci.jobs.request import JobOptions, JobRequest, selection_for
from tfci.model.paths import stays_within
from tfci.model.plan import COMMAND_JOB, Plan
from tfci.model.recipe import Recipe
from tfci.registry import INPUT_KINDS
from tfci.replay.original import job_stem
from tfci.session import Session
from tfci.util.masking import without_references
from tfci.worktree import Worktree


def outline(recipe: Recipe, job: Job | None) -> Plan:
    """Only for showing: it evaluates nothing. `job` is a guess, for a Recipe without steps."""
    parts = {name: part for kind in INPUT_KINDS for name, part in kind.from_recipe(recipe).items()}
    plan = Plan(**parts, toolchain=None, warnings=())
    return replace(plan, job=job.name, steps=job.steps) if job else plan


def find_job(worktree: Worktree, name: str) -> Job:
    """A job or a script, however loosely it is named."""
    root, jobs = worktree.project.root, worktree.jobs.jobs
    parts = PurePosixPath(name.lstrip("/")).parts
    stem = job_stem(name)
    # CI's path to a script starts with folders of its own.
    endings = ["/".join(parts[start:]) for start in range(len(parts))]
    guesses = filter(stays_within, [*endings, stem, f"ci/official/{stem}.sh"])
    found = (guess for guess in guesses if guess in jobs or os.path.isfile(root / guess))  # noqa: PTH113
    return target.named_job(worktree, next(found, name), root)


def recompose(
    recipe: Recipe, session: Session, worktree: Worktree, evaluate: bash.Evaluator
) -> Plan:
    known = session.secrets.refillable()
    given = {
        name: session.secrets.refill(kept)
        for name, value in (recipe.passed_env | recipe.overrides).items()
        if (kept := without_references(value, known)) or not value
    }
    of_the_machine = {name: value for name, value in session.caller.items() if name != "TERM"}
    session = replace(session, caller=of_the_machine | given)
    if recipe.job == COMMAND_JOB and recipe.steps:
        job = Job(COMMAND_JOB, recipe.steps)
    else:
        job = find_job(worktree, str(recipe.job))
    # The line has each limit as it was, also one from --timeout.
    limits = {step.name: step.timeout for step in recipe.steps}
    steps = tuple(replace(step, timeout=limits.get(step.name, step.timeout)) for step in job.steps)
    job = replace(job, steps=steps, pass_env=tuple(recipe.passed_env))
    selection = worktree.jobs.default if recipe.envs is None else ",".join(recipe.envs)
    if recipe.id is None:  # a line's envs are complete
        selection = selection_for(job, JobOptions(envs=selection), session, worktree)
    # --set may have changed a variable that stands in a tool.
    values = recipe.matrix_values | {
        name: given[name] for name in named_in(job.tools) & recipe.overrides.keys() & given.keys()
    }
    config = session.compose(worktree, selection, evaluate, matrix_values=values)
    config = with_job_variables(config, job.env, session.secrets)
    day = date.fromisoformat(str(recipe.date))
    release = recipe.release or release_of(
        worktree.project, worktree.jobs.version_file, config, day, 0
    )
    request = JobRequest(job=job, config=config, day=day, release=release)
    plan = plan_job(session, worktree, request)
    pins = {each.image: each.pins for each in recipe.services}
    by_set = {name: value for name, value in recipe.overrides.items() if name in plan.variables}
    return replace(
        plan,
        variables=plan.variables | by_set,
        passed_env=plan.passed_env | recipe.passed_env,
        # A command's references are still those of the original, which planning took for text.
        steps=steps if job.name == COMMAND_JOB else plan.steps,
        services=tuple(replace(each, pins=pins.get(each.image, ())) for each in plan.services),
        matrix_values=recipe.matrix_values,
        warnings=(),
        process=recipe.process,
        refs=recipe.refs if recipe.id else plan.refs,  # pasted text has none, and takes the user's
    )
