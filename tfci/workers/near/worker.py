"""A Worker at the other end of a connection."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from tfci.config.bash import Evaluation, Evaluator
from tfci.config.project import SHIPPED_ENVS
from tfci.model.configured import Step
from tfci.model.masked import masked
from tfci.model.paths import Paths
from tfci.model.plan import Plan, Source
from tfci.model.record import Machine
from tfci.run.open_shell import ShellOptions
from tfci.run.preparation import keep_inputs
from tfci.run.runner import RunOptions, new_record
from tfci.run.worker import QueuedNeed
from tfci.sandbox.machine import own_paths
from tfci.session import Session
from tfci.store.recorder import Recorder
from tfci.store.runs import Run, new_run_name
from tfci.util import clock, files
from tfci.util.errors import TfciError, UsageError
from tfci.util.fingerprint import fingerprint
from tfci.util.signals import has_been_signalled
from tfci.workers import messages
from tfci.workers.config import WorkerConfig
from tfci.workers.known import remember
from tfci.workers.messages import Files, Hardware, Order, Submit, Submitted
from tfci.workers.near.connection import Connection
from tfci.workers.near.handover import handover_for
from tfci.workers.near.run import RemoteRun, Unfetched, note_unfetched
from tfci.workers.near.task import Follower
from tfci.workers.near.upload import Upload, other_files
from tfci.worktree import Worktree

T = TypeVar("T")


class RemoteWorker:
    def __init__(
        self, config: WorkerConfig, connection: Connection | None, session: Session
    ) -> None:
        """A dry run has no connection."""
        self.config, self._connection, self._cache = config, connection, session.cache
        self._uploading = threading.Lock()
        self._machine: Machine | None = None
        self._paths: dict[str, bool] = {}
        self._done: list[str] = []  # tasks

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def has_queue(self) -> bool:
        return self.config.slurm is not None

    @property
    def connection(self) -> Connection:
        assert self._connection
        return self._connection

    def close(self) -> None:
        with suppress(TfciError, OSError):
            if self._connection and self._connection.is_up:
                released = self._connection.send(messages.Release(self._done))
                if not self.has_queue:
                    hardware = self._connection.ask(messages.Describe(), Hardware)
                    remember(self._cache, self.config, hardware)
                released.result()

    def ask(self, order: Order, kind: type[T], session: Session) -> T:
        """Has a task done that is no run, and returns its value."""
        task, slurm = new_run_name(clock.now()), self.config.slurm
        self._submit(Submit(task=task, order=order, title="tfci", slurm=slurm, holds_node=True))
        return self._value(task, kind, session)

    def _submit(self, request: Submit) -> Submitted:
        try:
            return self.connection.ask(request, Submitted)
        except KeyboardInterrupt:
            if self.connection.is_up:
                self.connection.send(messages.Cancel(request.task))
                self._done.append(request.task)
            raise

    def _value(self, task: str, kind: type[T], session: Session) -> T:
        self._done.append(task)
        ending = Follower(self.connection, task, session.reporter).to_the_end()
        if has_been_signalled():
            raise KeyboardInterrupt
        if ending.failure:
            raise self.connection.error_of(ending.failure, is_stopped=ending.is_stopped)
        return self.connection.decoded(kind, ending.value)

    def describe(self, session: Session) -> Machine:
        if self._machine is None:
            self._machine = self.ask(messages.DescribeOrder(), Machine, session)
            self._note_gpus(self._machine)
        return self._machine

    def _note_gpus(self, machine: Machine) -> None:
        if self.has_queue:
            remember(self._cache, self.config, Hardware(machine.gpus))

    def has_path(self, path: str, session: Session) -> bool:
        if path not in self._paths:
            order = messages.PathOrder(path, replace(own_paths(Path()), checkout=""))
            self._paths[path] = self.ask(order, bool, session)
        return self._paths[path]

    def evaluator(self, session: Session, worktree: Worktree, *, confined: bool) -> Evaluator:
        def evaluate(
            env_files: Sequence[Path], root: Path, environment: Mapping[str, str], timeout: int
        ) -> Evaluation:
            order = messages.EnvOrder(
                files=self._send(worktree.source, session, worktree, {}, is_foreign=True),
                env_files=tuple(map(str, env_files)),
                shipped=str(SHIPPED_ENVS),
                environment=session.secrets.refer_all(environment),
                timeout=timeout,
                confined=confined,
            )
            result = self.ask(order, Evaluation, session)
            return replace(result, trace=session.secrets.refill(result.trace))

        return evaluate

    def _send(
        self,
        source: Source,
        session: Session,
        worktree: Worktree,
        others: Mapping[str, Path],
        *,
        is_foreign: bool,
    ) -> Files:
        if source.tree is None:
            raise UsageError(
                "--on needs a git checkout with a file or a commit, which tells what to send",
                "run `git init`, and list in .gitignore what the job does not need.",
            )
        # Foreign code sees neither the user's own objects nor the user's own clones.
        whose = [source.remote] if is_foreign else []
        project = fingerprint(session.store.folder, len(source.tree or ""), whose)
        with self._uploading:
            Upload(self.connection, project, session.reporter).send(source, worktree, others)
        return Files(
            project=project,
            clone=fingerprint(project, worktree.is_private),
            source=source,
            root=worktree.root,
            keeps_files=not is_foreign,
            paths=_paths(worktree, session),
        )

    def _files_of(self, plan: Plan, session: Session, worktree: Worktree) -> Files:
        others = other_files(plan, worktree, session.cache.downloads)
        sent = self._send(plan.source, session, worktree, others, is_foreign=plan.is_foreign)
        return replace(sent, keeps_files=False) if plan.fresh else sent

    def submit(
        self,
        plan: Plan,
        session: Session,
        worktree: Worktree,
        options: RunOptions,
        needs: Sequence[QueuedNeed] = (),
    ) -> RemoteRun:
        order = messages.RunOrder(
            files=self._files_of(plan, session, worktree),
            plan=plan,
            declared=tuple(sorted(session.secrets.declared)),
            needs=tuple(needs),
            keep_warm=options.keep_warm and not self.has_queue,
            shell_on_failure=options.shell_on_failure,
        )
        with self._new_run(plan, session, worktree, options) as run:
            request = Submit(
                task=run.name,
                order=order,
                title=f"tfci-{plan.job}",
                secrets=handover_for(plan, session),
                slurm=self.config.slurm,
            )
            if options.shell_on_failure:
                self._attach(request, session)
            elif job := self._submit(request).job:
                run.place = f"Slurm job {job}"
        return run

    @contextmanager
    def _new_run(
        self, plan: Plan, session: Session, worktree: Worktree, options: RunOptions
    ) -> Iterator[RemoteRun]:
        """It is in the store before the worker hears of it, so that no result can get lost."""
        with ExitStack() as locks:
            folder = locks.enter_context(session.store.new_run(new_run_name(now := clock.now())))
            record = new_record(plan, folder.id, now, session, worktree)
            record = replace(record, machine=_unknown_machine(self.name, _paths(worktree, session)))
            recorder = Recorder(record, folder, session.secrets, session.reporter)
            output = str(files.make_ignored(options.output)) if options.output else None
            try:
                keep_inputs(recorder, worktree, session)
                folder.log.touch()
                recorder.save()
                note_unfetched(
                    folder,
                    Unfetched(worker=self.config, output=output, staged_in=options.staged_in),
                )
                run = self.run_of(Run(recorder.record, folder), session, options.output)
                run.before_the_steps = options.before_the_steps
                yield run
            except TfciError:
                if self.connection.is_up:  # the worker has refused it
                    files.discard(folder.path)
                    raise
            except KeyboardInterrupt:
                if folder.path.name in self._done:  # it was taken back before it began
                    files.discard(folder.path)
                raise
            run.locks = locks.pop_all()

    def run_of(self, sent: Run, session: Session, output: Path | None) -> RemoteRun:
        def fetched(run: Run) -> None:
            self._done.append(run.folder.path.name)
            if run.record.steps[0].started:
                self._note_gpus(run.record.machine)

        return RemoteRun(
            connection=self.connection,
            session=session,
            sent=sent.record,
            folder=sent.folder,
            output=output,
            locks=ExitStack(),
            fetched=fetched,
        )

    def open_shell(
        self, plan: Plan, step: Step, session: Session, worktree: Worktree, options: ShellOptions
    ) -> int:
        number = plan.steps.index(step)
        used = plan.steps[0 if options.at_failure else number : number + 1]
        order = messages.ShellOrder(
            files=self._files_of(plan, session, worktree),
            plan=plan,
            declared=tuple(sorted(session.secrets.declared)),
            step=number,
            at_failure=options.at_failure,
            tools=options.tools,
            channel=options.channel,
        )
        task, secrets = new_run_name(clock.now()), handover_for(replace(plan, steps=used), session)
        self._attach(
            Submit(task=task, order=order, title="tfci", secrets=secrets, slurm=self.config.slurm),
            session,
        )
        return self._value(task, int, session)

    def _attach(self, request: Submit, session: Session) -> None:
        if self.has_queue:
            self.describe(session)  # which waits for a node
        script = self._submit(replace(request, is_attached=True)).attach
        try:
            self.connection.transport.attach(str(script))
        except KeyboardInterrupt:
            self.connection.send(messages.Cancel(request.task))
            raise


def _paths(worktree: Worktree, session: Session) -> Paths:
    """As they stand in a Plan's values."""
    return masked(own_paths(worktree.project.root), session.secrets)


def _unknown_machine(worker: str, paths: Paths) -> Machine:
    """Until the worker has said more."""
    return Machine(
        **dict.fromkeys(("system", "kernel", "architecture"), ""),
        cpus=None,
        memory=0,
        free_disk=0,
        gpus=(),
        checkout=paths.checkout,
        home=paths.home,
        search_path=paths.search,
        worker=worker,
    )
