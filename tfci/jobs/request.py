"""What is asked for: a job, its composed envs, and the day and release that it belongs to."""

from datetime import date
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.jobs import Job
from tfci.config.release import is_staged, release_of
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


class ReleaseOptions(Struct, frozen=True, kw_only=True):
    """What they leave open comes from earlier runs."""

    day: date | None = None
    respin: int | None = None
    staging: str | None = None


class JobRequest(Struct, frozen=True, kw_only=True):
    job: Job
    config: Config
    day: date
    release: Release | None = None
    options: JobOptions = JobOptions()
    staging: "Staging | None" = None  # where its run goes
    repeated: bool = False


def selection_for(job: Job, options: JobOptions, session: Session, worktree: Worktree) -> str:
    selection = session.selection(worktree, options.envs)
    job = replace(job, pass_env=(*worktree.jobs.pass_env, *job.pass_env, *options.pass_env))
    for integration in INTEGRATIONS:
        selection = integration.selection(selection, job, worktree.project, session)
    return selection


def request_job(
    session: Session,
    worktree: Worktree,
    job: Job,
    options: JobOptions,
    release: ReleaseOptions,
    *,
    stages: bool = False,
) -> JobRequest:
    """With `stages`, a release's run is staged, and the first of a nightly fixes its day."""
    selection = selection_for(job, options, session, worktree)
    config = session.compose(worktree, selection)
    day, respin, staging = release.day or clock.today(), 0, None
    stages = stages and is_staged(config)
    is_release = settings.RELEASE_CHANNEL.text(config.values) or release.respin
    if is_release and not worktree.is_private:  # an earlier commit takes no part in staging
        from tfci.jobs.staging import Staging

        staging = Staging.of(session, config, release.staging)
        day, respin = staging.day_and_respin(config, release, claim=stages)
    elif release.staging:
        raise UsageError(
            "--staging is for a release, and this run is not part of one",
            "add the env nightly_upload or versions_upload.",
        )
    return JobRequest(
        job=job,
        config=config,
        day=day,
        release=release_of(worktree.project, worktree.jobs.version_file, config, day, respin),
        options=options,
        staging=staging if stages else None,
    )
