"""A request in, a whole Plan out. Nothing here has a side effect."""

from collections.abc import Collection, Iterator, Mapping
from typing import TypeVar

from msgspec.structs import replace

from tfci.config import scripts, settings
from tfci.config.pass_env import ADDRESSES, BASE, CERTIFICATES
from tfci.config.release import is_for_the_upload
from tfci.config.substitution import substituted
from tfci.jobs.request import JobRequest, passed_to
from tfci.model.configured import Service, Step
from tfci.model.downloads import Recording
from tfci.model.masked import masked
from tfci.model.plan import Plan
from tfci.registry import INTEGRATIONS
from tfci.run.sandbox_request import configured_sandbox
from tfci.run.worker import worker_of
from tfci.sandbox.choose import docker_options, sandbox_kind
from tfci.session import Session
from tfci.source.snapshot import for_a_worker, omissions
from tfci.toolchain.lock import locked_toolchain
from tfci.toolchain.specs import requested_specs
from tfci.util.masking import Secrets
from tfci.util.secrets import secrets_within
from tfci.worktree import Worktree

T = TypeVar("T")
Runnable = TypeVar("Runnable", Step, Service)


def snapshot_for(session: Session, worktree: Worktree, *requests: JobRequest) -> Worktree:
    """A snapshot leaves out the files with a secret, so it first learns those of these jobs."""
    for request in requests:
        _passed_variables(session, worktree, request)
    return worktree.with_snapshot(session.secrets)


def plan_job(session: Session, worktree: Worktree, request: JobRequest) -> Plan:
    """The Worktree has a snapshot, and the files of the jobs that this one needs."""
    job, config, secrets = request.job, request.config, session.secrets
    project = worktree.to_plan_from
    passed = _passed_variables(session, worktree, request)
    variables = secrets.refer_all(passed) | config.variables
    specs = requested_specs(config, job.tools, variables)
    kind = sandbox_kind(config, has_toolchain=bool(specs))
    toolchain = locked_toolchain(project, specs) if specs else None
    for integration in INTEGRATIONS:
        if toolchain and not worktree.is_private:  # nobody can correct an earlier commit
            integration.check_toolchain(project, toolchain)
    has_gpus = False if worker_of(session) else None  # a worker adds its own
    source, unsent = worktree.source, list[str]()
    if worker_of(session) and worktree.snapshot and not worktree.is_private:
        source, unsent = for_a_worker(worktree.snapshot)
    # Left out of the Plan, they reach neither a step nor a published record.
    withheld = {n for n in (*passed, *config.origins) if request.release and is_for_the_upload(n)}
    plan = Plan(
        job=job.name,
        envs=config.envs,
        variables=_without(withheld, config.variables),
        origins=_without(withheld, config.origins),
        passed_env=secrets.refer_all(_without(withheld, passed)),
        date=request.day.isoformat(),
        source=source,
        root=worktree.root,
        toolchain=toolchain,
        sandbox=configured_sandbox(kind, config, has_gpus),
        steps=tuple(
            replace(referred(step, secrets), timeout=request.options.timeout or step.timeout)
            for step in job.steps
        ),
        artifact_globs=job.artifacts,
        warnings=tuple(
            f"{name} is for the upload, so no step of a release gets it."
            for name in sorted(withheld & passed.keys())
        ),
        job_tools=job.tools,
        release=request.release,
        report_globs=job.reports,
        inputs=tuple(worktree.needed),
        repeated=request.repeated,
        fresh=request.options.fresh,
        recording=Recording() if settings.RECORD_DOWNLOADS.is_on(config.values) else None,
        timeout=job.timeout,
        services=tuple(
            replace(
                referred(each, secrets),
                image=each.image and substituted(each.image, variables),
            )
            for each in job.services
        ),
        matrix_values=config.matrix_values,
    )
    for integration in INTEGRATIONS:
        plan = integration.complete(plan, config, worktree, session)
    given = {*passed, *plan.passed_env, *config.variables}
    warnings = (*config.warnings, *_warnings(session, worktree, request, given), *plan.warnings)
    return masked(replace(plan, warnings=(*warnings, *unsent, *omissions(source))), secrets)


def referred(part: Runnable, secrets: Secrets) -> Runnable:
    return replace(part, run=secrets.refer(part.run), env=secrets.refer_all(part.env))


def _passed_variables(session: Session, worktree: Worktree, request: JobRequest) -> dict[str, str]:
    """The secrets learn from them, and from the steps."""
    job, config, caller = request.job, request.config, session.caller
    passed = passed_to(job, request.options, session, worktree)
    kind = sandbox_kind(config, has_toolchain=bool(settings.TOOLS.words(config.values)))
    for name, value in docker_options(kind, config).env.items():
        if value is not None or name in caller:
            passed[name] = caller[name] if value is None else value
    proxies = [caller.get(name, "") for name in ADDRESSES]
    session.secrets.learn(passed.items())
    session.secrets.learn_within([*passed.values(), *proxies])
    # A command may repeat the password that the job gives its own database.
    public = {each.value for each in job.env.values()}
    public |= {value for each in job.services for value in each.env.values()}
    for name, value in (found for step in job.steps for found in secrets_within(step.run)):
        if value not in public:
            session.secrets.add(name, value)
    return passed


def _without(names: Collection[str], table: Mapping[str, T]) -> dict[str, T]:
    return {name: value for name, value in table.items() if name not in names}


def _warnings(
    session: Session, worktree: Worktree, request: JobRequest, given: set[str]
) -> Iterator[str]:
    job, values, caller = request.job, request.config.values, set(session.caller)
    carried: set[str] = set()
    for step in job.steps:
        texts = scripts.scripts_of(step, worktree.to_plan_from.root)
        scripts.refuse_windows_script(step, texts)
        reaching = {
            *BASE,
            *ADDRESSES,
            *CERTIFICATES,
            *(given - session.secrets.declared),
            *step.secrets,
            *step.env,
            *carried,
        }
        yield from scripts.dropped_variables(step, texts, caller - reaching)
        carried |= scripts.carried_variables(step, texts)
        if any("${{" in text for text in (step.run, *step.env.values())):
            yield f"step '{step.name}' has ${{{{ }}}}, which tfci does not evaluate. Use bash."
        for name in sorted(set(step.secrets) - caller - given):
            yield f"step '{step.name}' asks for the secret {name}, which is not set."
    for name, value in passed_to(job, request.options, session, worktree).items():
        if name in (*job.env, *request.config.matrix_values) and value != values[name]:
            place = request.config.place(name)
            yield f"{name} is passed from your environment, but {place} overrides it."
    if job.tools and not settings.TOOLS.words(values):
        yield (
            f"{settings.TOOLS.name} is empty, so tfci does not install the tools of job "
            f"'{job.name}' either. A platform such as linux_x86 sets it."
        )
    if (image := settings.HOST_IMAGE.text(values)) and "@" not in image:
        yield (
            f"{settings.HOST_IMAGE.name} has no digest, so a replay takes whatever {image} means "
            "by then. Write it as NAME@sha256:DIGEST."
        )
