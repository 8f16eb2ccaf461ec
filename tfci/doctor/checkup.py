"""All the checks, in order."""

from collections.abc import Iterator

from tfci.config import settings
from tfci.doctor import engine, gpu, machine, project
from tfci.doctor.diagnosis import Diagnosis
from tfci.model.plan import SandboxSpec
from tfci.run.sandbox_request import configured_sandbox
from tfci.sandbox.choose import sandbox_kind
from tfci.session import Session
from tfci.store.runs import all_stores
from tfci.util.errors import TfciError, as_tfci_error


def check_up(session: Session, envs: str | None) -> Iterator[Diagnosis]:
    cache = session.cache
    yield machine.check_platform()
    yield from map(machine.check_program, ("bash", "git"))
    yield machine.check_disk(cache)
    yield (of_the_cache := machine.check_cache(cache))
    yield machine.check_records(all_stores())

    sandbox, needs_gpu = SandboxSpec(kind="auto"), False
    try:
        if checkout := session.checkout_if_any:
            config = session.compose(checkout, envs)
            kind = sandbox_kind(config, bool(settings.TOOLS.text(config.values)))
            sandbox = configured_sandbox(kind, config)
            needs_gpu = bool(sandbox.limits.gpus) or settings.GPU_ENABLE.is_on(config.values)
            yield from project.check_config(checkout, config)
            yield project.check_lock(session, envs)
    except (TfciError, OSError) as raised:
        error = as_tfci_error(raised)
        yield Diagnosis("config", "problem", error.message, error.hint)
    if of_the_cache.status != "problem":  # the engine's check writes there
        yield from engine.check_engine(cache, sandbox.kind)
    yield from gpu.check_devices(sandbox, needs_gpu=needs_gpu)
