"""A task's own process, from its order to its ending."""

import os
import re
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from tfci.config.pass_env import ADDRESSES, machine_variables
from tfci.jobs.fitness import fault_of
from tfci.model.masked import masked
from tfci.model.record import Record
from tfci.model.reporter import Reporter
from tfci.sandbox.leftovers import end_abandoned
from tfci.sandbox.slurm_gpus import slurm_job
from tfci.session import Session
from tfci.store.runs import Store
from tfci.util.errors import InfrastructureError, TfciError
from tfci.util.folders import Cache
from tfci.util.masking import Secrets
from tfci.util.signals import STOP_SIGNALS, catch_stop_signals
from tfci.workers import messages
from tfci.workers.far import courier, orders, slurm
from tfci.workers.far.events import EventWriter
from tfci.workers.far.tasks import Task, failure_of
from tfci.workers.messages import Clean, DoctorOrder, Ending, Handover

_POLL_SECONDS = 0.2
# For what takes a package above this one.
Chores = Callable[[DoctorOrder | Clean, Session], object]


class WorkerSession(Session, frozen=True):
    @property
    def is_a_worker(self) -> bool:
        return True


class _TaskSession(WorkerSession, frozen=True):
    task: Task

    @property
    def store(self) -> Store:
        return self.task.store


def execute(
    task: Task,
    chores: Chores,
    handover: Handover | None = None,
    terminal: Callable[[Secrets], Reporter] | None = None,
) -> int:
    """Without `handover`, a courier brings it. Returns 0 only for what others may build on."""
    secrets, value, failure, is_stopped = Secrets(), None, None, False
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the transport may have left it ignored
    try:
        catch_stop_signals()
        threading.Thread(target=_stop_once_cancelled, args=[task], daemon=True).start()
        reporter = terminal(secrets) if terminal else EventWriter(task.events, secrets)
        session = _session(task, handover or courier.receive(task), secrets, reporter)
        value = _carry_out(task, session, chores)
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    except KeyboardInterrupt:
        is_stopped = True
    except (TfciError, OSError) as raised:
        failure = masked(failure_of(raised), secrets)
    record = value if isinstance(value, Record) else None
    if record:
        is_stopped = record.status == "interrupted" or bool(signal.sigpending()) or _job_is_ending()
    task.end(Ending(value=None if record else value, failure=failure, is_stopped=is_stopped))
    has_passed = record is None or (record.status == "passed" and not fault_of(record))
    return 0 if has_passed and not (failure or is_stopped) else 1


def _stop_once_cancelled(task: Task) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    while task.wanted.exists():
        time.sleep(_POLL_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)


def _job_is_ending() -> bool:
    """Slurm signals a step too, which may have ended before this process got its own signal."""
    with suppress(InfrastructureError):
        if (job := slurm_job()) and (state := slurm.states().get(job)):
            return state.word != "RUNNING"
    return False


def _session(task: Task, handover: Handover, secrets: Secrets, reporter: Reporter) -> Session:
    for reference, value in handover.references.items():
        secrets.adopt(reference, value)
    for reference, value in handover.references.items():
        secrets.add(re.split("[:#>]", reference)[1], value)  # in its other spellings
    for name, value in handover.variables.items():
        secrets.add(name, value)
    own = machine_variables(os.environ)
    secrets.learn_within(own.get(name, "") for name in ADDRESSES)
    return _TaskSession(own | handover.variables, secrets, reporter, Cache.of_user(), None, task)


def _carry_out(task: Task, session: Session, chores: Chores) -> object:
    order = task.order()
    if isinstance(order, DoctorOrder):
        return chores(order, session)
    if isinstance(order, messages.DescribeOrder):
        return orders.describe(session)
    if isinstance(order, messages.PathOrder):
        return orders.has_path(order)
    if isinstance(order, messages.EnvOrder):
        return orders.evaluate(order, session)
    end_abandoned(session.cache)
    if isinstance(order, messages.ShellOrder):
        return orders.shell(order, session)
    return orders.run(order, task, session)
