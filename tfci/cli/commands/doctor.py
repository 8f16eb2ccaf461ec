"""tfci doctor"""

from collections.abc import Iterator

from tfci.cli.invocation import Invocation
from tfci.config import settings
from tfci.doctor import engine, machine, project
from tfci.doctor.diagnosis import Diagnosis
from tfci.jobs import planner
from tfci.model.plan import SandboxSpec
from tfci.store.runs import all_stores
from tfci.util.errors import TfciError, as_tfci_error

_STYLES = {"ok": "bold green", "warning": "bold yellow", "problem": "bold red"}


def execute(invocation: Invocation) -> int:
    console, mask = invocation.console, invocation.secrets.mask
    findings = [
        Diagnosis(each.name, each.status, mask(each.message), each.hint and mask(each.hint))
        for each in _findings(invocation)
    ]
    for each in findings:
        console.out.line(
            (f"{each.status:9}", _STYLES[each.status]), f"{each.name:10}", each.message
        )
        if each.hint:
            console.out.line((f"{'':19}fix: ", "bold cyan"), each.hint)
    console.json({"checks": findings})
    return int(any(each.status == "problem" for each in findings))


def _findings(invocation: Invocation) -> Iterator[Diagnosis]:
    cache = invocation.cache
    yield machine.check_platform()
    yield from map(machine.check_program, ("bash", "git"))
    yield machine.check_disk(cache)
    yield (of_the_cache := machine.check_cache(cache))
    yield machine.check_records(all_stores())

    sandbox, needs_gpu = SandboxSpec(kind="auto"), False
    try:
        if invocation.project_if_any:
            config = invocation.compose(invocation.selection)
            kind = planner.sandbox_kind(config, bool(settings.TOOLS.text(config.values)))
            sandbox = planner.sandbox_spec(kind, config)
            needs_gpu = bool(sandbox.limits.gpus) or settings.GPU_ENABLE.is_on(config.values)
            yield from project.check_config(invocation.workspace, config)
            yield project.check_lock(invocation.workspace, config)
    except (TfciError, OSError) as raised:
        error = as_tfci_error(raised)
        yield Diagnosis("config", "problem", error.message, error.hint)
    if of_the_cache.status != "problem":  # the engine's check writes there
        yield from engine.check_engine(cache, sandbox.kind)
    yield engine.check_gpu(is_needed=needs_gpu, in_docker=sandbox.kind != "host")
