"""What is asked for: a job, its composed envs, and the day and release that it belongs to."""

from collections.abc import Callable
from datetime import date
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from tfci.config import settings
from tfci.config.compose import Config, with_job_variables
from tfci.config.jobs import Job
from tfci.config.matrix import with_envs
from tfci.config.pass_env import passed_variables
from tfci.config.release import is_staged, release_of
from tfci.config.substitution import named_in
from tfci.model.plan import Release
from tfci.registry import INTEGRATIONS
from tfci.session import Session
from tfci.util import clock
from tfci.util.errors import UsageError
from tfci.worktree import Worktree

if TYPE_CHECKING:  # only a release or a matrix needs it
    from tfci.jobs.staging import Staging


class JobOptions(Struct, frozen=True, kw_only=True):
    """They apply to the jobs that it needs as well."""

    envs: str | None = None  # in place of $TFCI
    pass_env: tuple[str, ...] = ()
    timeout: int | None = None  # for each step
    fresh: bool = False
    matrix_values: dict[str, str] = {}


class ReleaseOptions(Struct, frozen=True, kw_only=True):
    """What they leave open comes from earlier runs."""

    day: date | None = None
    respin: int | None = None
    staging: str | None = None


class JobRequest(Struct, frozen=True, kw_only=True):
    job: Job
    config: Config
    day: date
    respin: int = 0
    release: Release | None = None
    options: JobOptions = JobOptions()
    staging: "Staging | None" = None  # where its run goes
    repeated: bool = False


def selection_for(job: Job, options: JobOptions, session: Session, worktree: Worktree) -> str:
    selection = with_envs(session.selection(worktree, options.envs), job.envs)
    job = replace(job, pass_env=(*worktree.jobs.pass_env, *job.pass_env, *options.pass_env))
    for integration in INTEGRATIONS:
        selection = integration.selection(selection, job, worktree.project, session)
    return selection


def passed_to(
    job: Job, options: JobOptions, session: Session, worktree: Worktree
) -> dict[str, str]:
    return passed_variables(
        session.caller, (*worktree.jobs.pass_env, *job.pass_env, *options.pass_env)
    )


def config_for(
    job: Job,
    options: JobOptions,
    session: Session,
    worktree: Worktree,
    meanwhile: Callable[[], object] = lambda: None,
) -> Config:
    """Outside a matrix, a variable in a tool or an image that nothing sets has its first value."""
    selection, values = selection_for(job, options, session, worktree), options.matrix_values
    config = session.compose(worktree, selection, meanwhile=meanwhile, matrix_values=values)
    if named := named_in((*job.tools, *(each.image or "" for each in job.services))):
        unset = named - {
            *config.values,
            *values,
            *job.env,
            *passed_to(job, options, session, worktree),
        }
        if unset and (first := worktree.jobs.first_values(job.name)):
            values = values | {name: value for name, value in first.items() if name in unset}
            config = session.compose(worktree, selection, matrix_values=values)
    return with_job_variables(config, job.env, session.secrets)


def request_job(
    session: Session, worktree: Worktree, job: Job, options: JobOptions, day: date, respin: int = 0
) -> JobRequest:
    config = config_for(job, options, session, worktree)
    release = release_of(worktree.project, worktree.jobs.version_file, config, day, respin)
    return JobRequest(
        job=job, config=config, day=day, respin=respin, release=release, options=options
    )


def request_in_checkout(
    session: Session,
    job: Job,
    options: JobOptions,
    given: ReleaseOptions,
    *,
    stages: Literal["always", "releases", "never"] = "never",
    claim: bool = False,
) -> JobRequest:
    """Its day and respin are those of this commit's release. `claim` fixes a nightly's day."""
    checkout, day, respin, staging = session.checkout, given.day or clock.today(), 0, None
    # Loading the runner takes as long as bash does.
    config = config_for(job, options, session, checkout, lambda: import_module("tfci.run.runner"))
    is_kept = stages == "always" or (stages == "releases" and is_staged(config))
    if is_kept or settings.RELEASE_CHANNEL.text(config.values) or given.respin:
        from tfci.jobs.staging import Staging

        staging = Staging.of(session, config, given.staging)
        day, respin = staging.day_and_respin(config, given, claim=claim and is_kept)
    elif given.staging:
        raise UsageError(
            "--staging is for a release, and this run is not part of one",
            "add the env nightly_upload or versions_upload.",
        )
    request = request_job(session, checkout, job, options, day, respin)
    return replace(request, staging=staging) if is_kept else request
