"""Placing a Plan on this machine: the paths and settings that its sandbox needs."""

from tfci.config import settings
from tfci.model.errors import UsageError
from tfci.model.masking import Secrets
from tfci.model.plan import Plan, fingerprint
from tfci.run import remote
from tfci.run.environment import certificate_paths
from tfci.run.site import Site
from tfci.sandbox.base import Request


def docker_words(plan: Plan, secrets: Secrets) -> tuple[str, ...]:
    return tuple(secrets.refill(" ".join(plan.sandbox.docker_args)).split())


def sandbox_request(plan: Plan, site: Site) -> Request:
    workspace, repository, cache = site.workspace, site.repository, site.cache
    refill = workspace.secrets.refill
    values = workspace.secrets.refill_all(plan.variables)
    root = workspace.project.root
    if ":" in str(cache.folder):
        raise UsageError(
            f"the cache folder {cache.folder} has a colon, so it cannot be on PATH",
            "set XDG_CACHE_HOME to a path without one.",
        )
    # Untrusted code must be gone before tfci touches the clone or the slot again.
    keep_warm = site.keep_warm and not plan.is_foreign and not plan.is_cold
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
        docker_args=docker_words(plan, workspace.secrets),
        certificates=certificate_paths(workspace.caller),
        purpose="foreign" if plan.is_foreign else "replay" if plan.replay else "run",
        bazel_cache=cache.foreign_bazel / fingerprint(plan.source.remote)
        if plan.is_foreign
        else cache.bazel,
        disk_cache=settings.DISK_CACHE.is_on(values),
        sanitize=settings.ASAN.is_on(values),
        remote_options=remote.bazel_options(plan, values),
        cold=plan.is_cold,
        idle_seconds=settings.IDLE_SECONDS.seconds(values) if keep_warm else 0,
    )
