"""Checks of a project's configuration and lock."""

from collections.abc import Iterator

from tfci.config.compose import Config
from tfci.config.project import JOBS_FILE, LOCK_FILE
from tfci.doctor.diagnosis import Diagnosis
from tfci.jobs.tools import wanted_toolchains
from tfci.registry import INTEGRATIONS
from tfci.session import Session
from tfci.toolchain.lock import locked_toolchain
from tfci.util.errors import UsageError
from tfci.worktree import Worktree


def check_config(checkout: Worktree, config: Config) -> Iterator[Diagnosis]:
    project = checkout.project
    if not project.is_upstream and not (project.root / JOBS_FILE).exists():
        yield Diagnosis(
            "config", "warning", f"{project.root} has no {JOBS_FILE}", "run `tfci init`."
        )
    elif not config.warnings:
        yield Diagnosis("config", "ok", f"TFCI={','.join(config.envs)} in {project.root}")
    for warning in config.warnings:
        yield Diagnosis(
            "config", "warning", warning, "`tfci env --explain NAME` shows who set what."
        )


def check_lock(session: Session, envs: str | None) -> Diagnosis:
    project = session.checkout.project
    try:
        wanted = wanted_toolchains(session, envs)
        for toolchain in (locked_toolchain(project, specs) for specs in sorted(wanted)):
            for integration in INTEGRATIONS:
                integration.check_toolchain(project, toolchain)
    except UsageError as error:
        return Diagnosis("lock", "problem", error.message, error.hint)
    has = f"{LOCK_FILE} has every job's toolchain" if wanted else "these envs need no toolchain"
    return Diagnosis("lock", "ok", has)
