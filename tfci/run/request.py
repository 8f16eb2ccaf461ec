"""Placing a Plan on this machine: the paths and settings that its sandbox needs."""

from collections.abc import Mapping

from tfci.config import settings
from tfci.integrations.bazel import remote
from tfci.model.plan import Plan
from tfci.run.environment import certificate_paths
from tfci.run.site import Site
from tfci.sandbox.base import ImageBuild, SandboxRequest
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint
from tfci.util.masking import Secrets


def docker_words(plan: Plan, secrets: Secrets) -> tuple[str, ...]:
    return tuple(secrets.refill(" ".join(plan.sandbox.docker_args)).split())


def sandbox_request(plan: Plan, site: Site) -> SandboxRequest:
    workspace, cache = site.workspace, site.cache
    refill = workspace.secrets.refill
    values = workspace.secrets.refill_all(plan.variables)
    if ":" in str(cache.folder):
        raise UsageError(
            f"the cache folder {cache.folder} has a colon, so it cannot be on PATH",
            "set XDG_CACHE_HOME to a path without one.",
        )
    # Untrusted code must be gone before tfci touches the clone or the slot again.
    keep_warm = site.keep_warm and not plan.is_foreign and not plan.is_cold
    return SandboxRequest(
        root=site.root,
        checkout=site.top,
        read_only=site.read_only,
        cache=cache,
        toolchain=plan.toolchain,
        channel=settings.TOOLS_CHANNEL.text(values),
        spec=plan.sandbox,
        image=plan.sandbox.image and refill(plan.sandbox.image),
        pull=settings.DOCKER_PULL.is_on(values),
        build=_image_build(plan, values),
        docker_args=docker_words(plan, workspace.secrets),
        certificates=certificate_paths(workspace.caller),
        purpose="foreign" if plan.is_foreign else "replay" if plan.replay else "run",
        bazel_cache=cache.foreign_bazel / fingerprint(plan.source.remote)
        if plan.is_foreign
        else cache.bazel,
        disk_cache=settings.DISK_CACHE.is_on(values),
        sanitize=settings.ASAN.is_on(values),
        remote_options=remote.bazel_options(plan, values),
        uncached_tests=plan.repeated,
        cold=plan.is_cold,
        idle_seconds=settings.IDLE_SECONDS.seconds(values) if keep_warm else 0,
    )


def _image_build(plan: Plan, values: Mapping[str, str]) -> ImageBuild | None:
    if not settings.REBUILD.is_on(values):
        return None
    words = settings.REBUILD_ARGS.words(values)
    if plan.replay:
        return ImageBuild(tuple(word for word in words if word != "--push"), tag=False, push=False)
    return ImageBuild(tuple(words), tag=True, push=settings.REBUILD_UPLOAD.is_on(values))
