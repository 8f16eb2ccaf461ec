"""A job and a configuration in, a Plan out. Nothing here has a side effect."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from tfci.config import scripts, settings
from tfci.config.compose import Config
from tfci.config.jobs import Job
from tfci.config.release import is_for_the_upload, release_of
from tfci.config.workspace import Workspace
from tfci.integrations.bazel import remote
from tfci.integrations.bazel.version import VERSION_VARIABLE, refuse_other_version
from tfci.integrations.tensorflow import scripts as upstream
from tfci.model.plan import Plan, SandboxKind, SandboxSpec, Source
from tfci.run import environment
from tfci.sandbox.docker.args import DockerOptions, parse_docker_args
from tfci.sandbox.machine import gpu_models
from tfci.source.snapshot import omissions
from tfci.toolchain.specs import requested_specs
from tfci.util.errors import UsageError

T = TypeVar("T")


def with_pass_env(workspace: Workspace, job: Job, more: Collection[str] = ()) -> Job:
    theirs = _upstream_scripts(workspace, job).variables()
    return replace(job, pass_env=(*workspace.jobs.pass_env, *job.pass_env, *more, *theirs))


def job_named(workspace: Workspace, name: str) -> Job:
    return with_pass_env(workspace, workspace.jobs.jobs[name])


def selection_for(job: Job, selection: str, workspace: Workspace) -> str:
    """Upstream's any.sh changes the envs. Steps load none, so that has to happen here."""
    selection = _upstream_scripts(workspace, job).edit_selection(selection)
    extra = environment.passed_variables(workspace.caller, job.pass_env).get(upstream.EXTRA_ENVS)
    return f"{selection},{extra}" if extra else selection


def _upstream_scripts(workspace: Workspace, job: Job) -> upstream.Scripts:
    return upstream.Scripts.of(job.steps, workspace.project, workspace.caller)


def make_plan(
    workspace: Workspace,
    job: Job,
    config: Config,
    day: date,
    respin: int = 0,
    *,
    replaying: bool = False,
) -> Plan:
    """The Plan, less its source (see `with_source`), refs and inputs."""
    caller, secrets = workspace.caller, workspace.secrets
    specs = requested_specs(config, job.tools)
    kind = sandbox_kind(config, has_toolchain=bool(specs))
    toolchain = None
    if specs:
        from tfci.toolchain.lock import locked_toolchain

        toolchain = locked_toolchain(workspace.project, specs)
    locked_bazel = toolchain and toolchain.bazel_version
    if locked_bazel and not replaying:
        refuse_other_version(workspace.project, locked_bazel)
    theirs = _upstream_scripts(workspace, job)

    for_bazelisk = [] if locked_bazel else [VERSION_VARIABLE]
    passed = environment.passed_variables(caller, [*job.pass_env, *for_bazelisk])
    for name, value in docker_options(kind, config).env.items():
        if value is not None or name in caller:
            passed[name] = caller[name] if value is None else value
    proxies = [caller.get(name, "") for name in environment.ADDRESSES]
    secrets.learn(passed.items())
    secrets.learn_within([*passed.values(), *proxies, *(step.run for step in job.steps)])

    warnings = [*config.warnings, *_step_warnings(workspace, job, {*passed, *config.variables})]
    warnings += remote.check_settings(config.values)
    release = release_of(workspace, config, day, respin)
    # Left out of the Plan, they reach neither a step nor a published record.
    withheld = {name for name in (*passed, *config.origins) if release and is_for_the_upload(name)}
    warnings += [
        f"{name} is for the upload, so no step of a release gets it."
        for name in sorted(withheld & passed.keys())
    ]
    if job.tools and not specs:
        warnings.append(
            f"{settings.TOOLS.name} is empty, so tfci does not install the tools of job "
            f"'{job.name}' either. A platform such as linux_x86 sets it."
        )
    if theirs.code and len(config.envs) == 0:
        warnings.append("TensorFlow's scripts need envs, as in TFCI=py311,linux_x86.")
    if (image := settings.HOST_IMAGE.text(config.values)) and "@" not in image:
        warnings.append(
            f"{settings.HOST_IMAGE.name} has no digest, so a replay takes whatever {image} means "
            "by then. Write it as NAME@sha256:DIGEST."
        )
    return Plan(
        job=job.name,
        envs=config.envs,
        variables=_without(withheld, config.variables),
        origins=_without(withheld, config.origins),
        passed_env=secrets.refer_all(_without(withheld, passed)),
        date=day.isoformat(),
        source=Source(),
        root=".",
        toolchain=toolchain,
        sandbox=sandbox_spec(kind, config),
        steps=tuple(replace(step, run=secrets.refer(step.run)) for step in job.steps),
        artifact_globs=job.artifacts,
        warnings=tuple(warnings),
        job_tools=job.tools,
        release=release,
        report_globs=job.reports,
        upstream=bool(theirs.code),
        host_programs=theirs.host_programs(config.values),
    )


def _without(names: Collection[str], table: Mapping[str, T]) -> dict[str, T]:
    return {name: value for name, value in table.items() if name not in names}


def with_source(plan: Plan, source: Source, root: str) -> Plan:
    """A step of its own, because a snapshot has to know all the secrets that planning finds."""
    return replace(plan, source=source, root=root, warnings=(*plan.warnings, *omissions(source)))


def docker_options(kind: SandboxKind, config: Config) -> DockerOptions:
    words = [] if kind == "host" else settings.DOCKER_ARGS.words(config.values)
    if not words:
        return DockerOptions()
    return parse_docker_args(words, config.place(settings.DOCKER_ARGS.name))


def sandbox_spec(kind: SandboxKind, config: Config) -> SandboxSpec:
    if kind == "host":
        return SandboxSpec(kind=kind, image=settings.HOST_IMAGE.text(config.variables) or None)
    words = settings.DOCKER_ARGS.words(config.variables)
    options = docker_options(kind, config)
    if remote.is_on_loopback(config.values) and "NetworkMode" not in options.host_config:
        words = [*words, "--network=host"]
    limits = options.limits
    wants_gpus = settings.GPU_ENABLE.text(config.values) in ("1", "auto")
    if wants_gpus and not limits.gpus and gpu_models():
        words, limits = [*words, "--gpus=all"], replace(limits, gpus="all")
    return SandboxSpec(
        kind=kind,
        image=settings.DOCKER_IMAGE.text(config.variables) or None,
        docker_args=tuple(words),
        limits=limits,
    )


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


def check_output_folder(workspace: Workspace, config: Config) -> Path:
    root = workspace.project.root
    name = settings.OUTPUT_DIR.text(config.values)
    folder = (root / name).resolve()
    if root.is_relative_to(folder) or folder.is_file():
        raise UsageError(
            f"'{name}' cannot be the output folder: it is a file, or it holds the project",
            f"set {settings.OUTPUT_DIR.name} to a folder of its own, such as build_output.",
        )
    return folder


def _step_warnings(workspace: Workspace, job: Job, given: set[str]) -> Iterator[str]:
    caller = set(workspace.caller)
    always = {*environment.BASE, *environment.ADDRESSES, *environment.CERTIFICATES}
    for step in job.steps:
        texts = scripts.scripts_of(step, workspace.project.root)
        scripts.refuse_windows_script(step, texts)
        reaching = always | (given - workspace.secrets.declared) | set(step.secrets)
        yield from scripts.dropped_variables(step, texts, caller - reaching)
        for name in sorted(set(step.secrets) - caller - given):
            yield f"step '{step.name}' asks for the secret {name}, which is not set."
