"""Placing a Plan on this machine: the paths and settings that its sandbox needs."""

from collections.abc import Mapping
from pathlib import Path

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.pass_env import CERTIFICATES
from tfci.model.plan import Plan, SandboxKind, SandboxSpec
from tfci.registry import BUILD_SERVER, INTEGRATIONS
from tfci.sandbox import machine
from tfci.sandbox.base import ImageBuild, SandboxRequest
from tfci.sandbox.choose import sandbox_spec, with_gpus
from tfci.sandbox.docker.args import docker_words
from tfci.session import Session
from tfci.source.git import Repository
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint
from tfci.worktree import Worktree


def configured_sandbox(
    kind: SandboxKind, config: Config, has_gpus: bool | None = None
) -> SandboxSpec:
    """For this machine, unless `has_gpus` is given."""
    host_network = any(each.needs_host_network(config.values) for each in INTEGRATIONS)
    spec = sandbox_spec(kind, config, host_network=host_network)
    has_gpus = bool(machine.usable_gpus()) if has_gpus is None else has_gpus
    return with_gpus(spec, config.values) if has_gpus else spec


def sandbox_request(
    plan: Plan, session: Session, worktree: Worktree, *, keep_warm: bool = True
) -> SandboxRequest:
    cache, secrets = session.cache, session.secrets
    values = secrets.refill_all(plan.variables)
    certificates = {
        n: Path(session.caller[n]).resolve() for n in CERTIFICATES if session.caller.get(n)
    }
    top = worktree.copy or worktree.top
    repository = worktree.repository and (
        Repository.containing(top) if worktree.copy else worktree.repository
    )
    private = repository.private_folders() if repository else []
    if worktree.copy and worktree.repository and plan.source.submodules:
        private += worktree.repository.private_folders()  # their copies borrow from there
    if ":" in str(cache.folder):
        raise UsageError(
            f"the cache folder {cache.folder} has a colon, so it cannot be on PATH",
            "set XDG_CACHE_HOME to a path without one.",
        )
    # Untrusted code must be gone before tfci touches the clone or the slot again.
    keep_warm = keep_warm and not plan.is_foreign and not plan.is_cold
    return SandboxRequest(
        root=top / worktree.root,
        checkout=top,
        read_only=tuple(
            each
            for each in dict.fromkeys(private)
            if not (worktree.copy and each.is_relative_to(top))
        ),
        cache=cache,
        toolchain=plan.toolchain,
        channel=settings.TOOLS_CHANNEL.text(values),
        spec=plan.sandbox,
        image=plan.sandbox.image and secrets.refill(plan.sandbox.image),
        pull=settings.DOCKER_PULL.is_on(values),
        build=_image_build(plan, values),
        docker_args=docker_words(plan.sandbox, secrets),
        certificates={name: path for name, path in certificates.items() if path.exists()},
        purpose="foreign" if plan.is_foreign else "replay" if plan.replay else "run",
        build_cache=cache.foreign_builds / fingerprint(plan.source.remote)
        if plan.is_foreign
        else cache.builds,
        server=BUILD_SERVER,
        cold=plan.is_cold,
        fresh=plan.fresh or plan.recording is not None,  # a warm cache would hide downloads
        process=plan.process,
        folders=plan.imported.folders if plan.imported else (),
        as_root=bool(plan.imported and plan.imported.as_root),
        pipes_shell_input=session.is_a_worker,
        idle_seconds=settings.IDLE_SECONDS.seconds(values) if keep_warm else 0,
    )


def _image_build(plan: Plan, values: Mapping[str, str]) -> ImageBuild | None:
    if not settings.REBUILD.is_on(values):
        return None
    words = settings.REBUILD_ARGS.words(values)
    if plan.replay:
        return ImageBuild(tuple(word for word in words if word != "--push"), tag=False, push=False)
    return ImageBuild(tuple(words), tag=True, push=settings.REBUILD_UPLOAD.is_on(values))
