"""Placing a Plan on this machine: the paths and settings that its sandbox needs."""

from tfci.config import settings
from tfci.config.workspace import Workspace
from tfci.model.errors import UsageError
from tfci.model.folders import Cache
from tfci.model.plan import Plan
from tfci.run.environment import certificate_paths
from tfci.sandbox.base import Request
from tfci.source.git import Repository


def sandbox_request(
    plan: Plan, workspace: Workspace, repository: Repository | None, cache: Cache
) -> Request:
    refill = workspace.secrets.refill
    values = workspace.secrets.refill_all(plan.variables)
    root = workspace.project.root
    if ":" in str(cache.folder):
        raise UsageError(
            f"the cache folder {cache.folder} has a colon, so it cannot be on PATH",
            "set XDG_CACHE_HOME to a path without one.",
        )
    return Request(
        root=root,
        checkout=repository.top if repository else root,
        read_only=tuple(repository.private_folders()) if repository else (),
        cache=cache,
        toolchain=plan.toolchain,
        channel=settings.TOOLS_CHANNEL.text(values),
        spec=plan.sandbox,
        image=plan.sandbox.image and refill(plan.sandbox.image),
        pull=settings.DOCKER_PULL.is_on(values),
        docker_args=tuple(refill(" ".join(plan.sandbox.docker_args)).split()),
        certificates=certificate_paths(workspace.caller),
        disk_cache=settings.DISK_CACHE.is_on(values),
        idle_seconds=settings.IDLE_SECONDS.seconds(values),
    )
