"""The sandbox that a configuration asks for."""

from collections.abc import Mapping

from msgspec.structs import replace

from tfci.config import settings
from tfci.config.compose import Config
from tfci.model.plan import SandboxKind, SandboxSpec
from tfci.sandbox.docker.args import DockerOptions, parse_docker_args
from tfci.util.errors import UsageError


def sandbox_kind(config: Config, has_toolchain: bool) -> SandboxKind:
    switch = settings.DOCKER_ENABLE.text(config.values)
    if switch not in ("1", "auto") or settings.HOST_IMAGE.text(config.values):
        return "host"
    if has_toolchain or settings.DOCKER_IMAGE.text(config.values):
        return "docker" if switch == "1" else "auto"
    if switch == "auto":
        return "host"
    raise UsageError(
        f"{config.place(settings.DOCKER_ENABLE.name)}: Docker is on, but there is no image",
        f"set {settings.DOCKER_IMAGE.name}, or set {settings.TOOLS.name} (linux_x86 does) "
        "and tfci assembles one.",
    )


def kind_of_replay(
    recorded: SandboxKind | None, config: Config, has_toolchain: bool | None, *, must_isolate: bool
) -> SandboxKind:
    """Without `recorded`, the settings decide. `has_toolchain` is None until the envs are known."""
    switch = settings.DOCKER_ENABLE.text(config.values)
    kind = recorded or ("docker" if switch in ("1", "auto") else "host")
    if recorded is None and has_toolchain is not None:
        kind = sandbox_kind(config, has_toolchain)
    elif (
        recorded == "docker" and switch == "auto" and not settings.DOCKER_IMAGE.text(config.values)
    ):
        kind = "auto"  # the toolchain is the same on the host
    return "docker" if kind == "auto" and must_isolate else kind


def docker_options(kind: SandboxKind, config: Config) -> DockerOptions:
    words = [] if kind == "host" else settings.DOCKER_ARGS.words(config.values)
    if not words:
        return DockerOptions()
    return parse_docker_args(words, config.place(settings.DOCKER_ARGS.name))


def sandbox_spec(kind: SandboxKind, config: Config, *, host_network: bool) -> SandboxSpec:
    """As it is on a machine without a GPU."""
    if kind == "host":
        return SandboxSpec(kind=kind, image=settings.HOST_IMAGE.text(config.variables) or None)
    words = settings.DOCKER_ARGS.words(config.variables)
    options = docker_options(kind, config)
    if host_network and "NetworkMode" not in options.host_config:
        words = [*words, "--network=host"]
    return SandboxSpec(
        kind=kind,
        image=settings.DOCKER_IMAGE.text(config.variables) or None,
        docker_args=tuple(words),
        limits=options.limits,
    )


def with_gpus(spec: SandboxSpec, variables: Mapping[str, str]) -> SandboxSpec:
    """As it is on a machine that has one."""
    is_wanted = settings.GPU_ENABLE.text(variables) in ("1", "auto")
    if spec.kind == "host" or spec.limits.gpus or not is_wanted:
        return spec
    limits = replace(spec.limits, gpus="all")
    return replace(spec, docker_args=(*spec.docker_args, "--gpus=all"), limits=limits)
