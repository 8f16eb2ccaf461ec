"""The Original of a job that never used tfci, from its log and the files of its commit."""

import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tfci.model.outcome import Outcome
from tfci.model.plan import GIT_OBJECT_ID, Source
from tfci.model.recipe import Hardware, Recipe
from tfci.providers.commit_files import CommitFiles
from tfci.providers.logged_job import LoggedJob
from tfci.providers.table import PROVIDERS
from tfci.registry import INPUT_KINDS
from tfci.replay.original import Original
from tfci.run.recipes import check_run
from tfci.source.git import Repository
from tfci.source.status import remote_of

_HEAD_BYTES = 1 << 20


def jobs_in(path: Path) -> list[Original]:
    """Each has only enough to be chosen by. `with_plan` gives it the rest."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        for provider in PROVIDERS.values():
            file.seek(0)
            if jobs := provider.read_log(file, head):
                return [of_job(job) for job in jobs]
    return []


def of_job(job: LoggedJob) -> Original:
    outcome = Outcome(status="failed" if job.has_failed else "passed")
    return Original(Recipe(job=job.name, outcome=outcome), logged=job)


def located(original: Original, checkout: Repository | None, name: str | None) -> Original:
    """With the files of its commit if the user's checkout has that. Nothing is fetched."""
    assert original.logged
    commit = original.logged.source.commit
    whole = checkout.whole_ids([commit]).get(commit) if checkout and commit else None
    files = CommitFiles(checkout, whole) if checkout and whole else None
    return with_plan(original, files, name)


def with_plan(original: Original, files: CommitFiles | None, name: str | None) -> Original:
    assert original.logged
    job = original.logged.imported(files, name)
    plan = replace(job.plan, source=_with_whole_commit(job.plan.source, files))
    parts: dict[str, Any] = {k: v for kind in INPUT_KINDS for k, v in kind.to_recipe(plan).items()}
    failed = (s.name for s in plan.steps if s.name in job.failures and not s.continue_on_error)
    step = next(failed, None)
    recipe = Recipe(
        **{**parts, "started": job.started},
        hardware=Hardware(architecture=job.architecture),
        outcome=job.ending and Outcome(status=job.ending, step=step),
    )
    check_run(recipe, None, "that log")
    return replace(original, recipe=recipe, plan=plan, imported=job, has_files=files is not None)


def _with_whole_commit(source: Source, files: CommitFiles | None) -> Source:
    """An abbreviated one that cannot be made whole is left out."""
    short = source.commit
    if short is None or re.fullmatch(GIT_OBJECT_ID, short):
        return source
    whole = files.commit if files and files.commit.startswith(short) else None
    remote = source.remote or (remote_of(files.repository) if files else None)
    return replace(source, commit=whole, remote=remote)
