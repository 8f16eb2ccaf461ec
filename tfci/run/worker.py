"""What the rest of tfci knows of a worker: another machine, on which a Session's Plans run."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct
from msgspec.structs import asdict, replace

from tfci.model.plan import Plan
from tfci.model.record import Machine
from tfci.sandbox.machine import describe_machine
from tfci.session import Session
from tfci.store.runs import Run
from tfci.util.codec import narrowed
from tfci.worktree import Worktree

if TYPE_CHECKING:  # they import this
    from tfci.config.bash import Evaluator
    from tfci.model.configured import Step
    from tfci.run.open_shell import ShellOptions
    from tfci.run.runner import RunOptions


class SubmittedRun(Protocol):
    place: str  # for the user, such as a Slurm job's number

    @property
    def name(self) -> str: ...

    def wait(self, is_stopped: Callable[[], bool]) -> Run:
        """Shows it as it goes. As with `run_plan`, only a UsageError is raised."""

    def withdraw(self) -> None:
        """For one that is not to start. It leaves no record."""


class QueuedNeed(Struct, frozen=True):
    """A needed run that the same worker has yet to finish."""

    run: str  # its name
    cell: str | None  # as in NeededArtifact


class Worker(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def has_queue(self) -> bool:
        """Whether it decides itself when each run starts."""

    def describe(self, session: Session) -> Machine:
        """All later runs go to that very machine."""

    def has_path(self, path: str, session: Session) -> bool: ...

    def evaluator(self, session: Session, worktree: Worktree, *, confined: bool) -> "Evaluator": ...

    def submit(
        self,
        plan: Plan,
        session: Session,
        worktree: Worktree,
        options: "RunOptions",
        needs: Sequence[QueuedNeed] = (),
    ) -> SubmittedRun: ...

    def open_shell(
        self,
        plan: Plan,
        step: "Step",
        session: Session,
        worktree: Worktree,
        options: "ShellOptions",
    ) -> int: ...


class RemoteSession(Session, frozen=True):
    worker: Worker


def on_worker(session: Session, worker: Worker | None) -> Session:
    if worker is None:
        return session
    return RemoteSession(**asdict(narrowed(session, Session)), worker=worker)


def worker_of(session: Session) -> Worker | None:
    return session.worker if isinstance(session, RemoteSession) else None


def machine_for(session: Session, root: Path) -> Machine:
    """The one that runs the steps. Its paths are this machine's, and a worker moves them."""
    here = describe_machine(root)
    if (worker := worker_of(session)) is None:
        return here
    paths = {"checkout": here.checkout, "home": here.home, "search_path": here.search_path}
    return replace(worker.describe(session), **paths, worker=worker.name)
