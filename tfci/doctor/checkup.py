"""All the checks, in order."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

from tfci.config import settings
from tfci.doctor import engine, gpu, machine, project
from tfci.doctor.diagnosis import Diagnosis
from tfci.model.plan import SandboxSpec
from tfci.run.sandbox_request import configured_sandbox
from tfci.sandbox.choose import sandbox_kind
from tfci.session import Session
from tfci.store.runs import all_stores
from tfci.util.errors import TfciError, as_tfci_error
from tfci.util.folders import Cache
from tfci.workers.messages import DoctorOrder
from tfci.workers.version import own_version

if TYPE_CHECKING:
    from tfci.workers.near.worker import RemoteWorker


def check_up(session: Session, envs: str | None) -> Iterator[Diagnosis]:
    yield from (basics := _check_basics(session.cache))
    wanted = yield from _check_project(session, envs, None)
    yield from _check_sandbox(session.cache, wanted, basics)


def check_worker(session: Session, envs: str | None, worker: "RemoteWorker") -> Iterator[Diagnosis]:
    """With Slurm, the machine that is checked is a node."""
    wanted = yield from _check_project(session, envs, False)
    try:
        worker.connection.open()
        yield Diagnosis("worker", "ok", f"{worker.name} has tfci {own_version()}")
        worker.describe(session)
        if worker.has_queue:
            yield Diagnosis("slurm", "ok", "a job with its options has started")
        yield from worker.ask(wanted, list[Diagnosis], session)
    except TfciError as error:
        yield Diagnosis("worker", "problem", error.message, error.hint)


def check_as_a_worker(cache: Cache, wanted: DoctorOrder) -> Iterator[Diagnosis]:
    yield from (basics := _check_basics(cache))
    yield from _check_sandbox(cache, wanted, basics)


def _check_basics(cache: Cache) -> list[Diagnosis]:
    return [
        machine.check_platform(),
        *map(machine.check_program, ("bash", "git")),
        machine.check_disk(cache),
        machine.check_cache(cache),
        machine.check_records(all_stores()),
    ]


def _check_project(
    session: Session, envs: str | None, has_gpus: bool | None
) -> Generator[Diagnosis, None, DoctorOrder]:
    """Returns what it asks of a machine."""
    sandbox, needs_gpu = SandboxSpec(kind="auto"), False
    try:
        if checkout := session.checkout_if_any:
            config = session.compose(checkout, envs)
            kind = sandbox_kind(config, bool(settings.TOOLS.text(config.values)))
            sandbox = configured_sandbox(kind, config, has_gpus)
            needs_gpu = bool(sandbox.limits.gpus) or settings.GPU_ENABLE.is_on(config.values)
            yield from project.check_config(checkout, config)
            yield project.check_lock(session, envs)
    except (TfciError, OSError) as raised:
        error = as_tfci_error(raised)
        yield Diagnosis("config", "problem", error.message, error.hint)
    return DoctorOrder(sandbox, needs_gpu)


def _check_sandbox(
    cache: Cache, wanted: DoctorOrder, basics: list[Diagnosis]
) -> Iterator[Diagnosis]:
    kind = wanted.sandbox.kind
    # The engine's check writes there.
    if not any((each.name, each.status) == ("cache", "problem") for each in basics):
        yield from engine.check_engine(cache, kind)
    yield from gpu.check_devices(wanted.sandbox, needs_gpu=wanted.needs_gpu)
