"""Carrying out an order, with the same operations that a local command calls."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from tfci.config import bash
from tfci.config.pass_env import without_logins
from tfci.config.project import SHIPPED_ENVS, Project
from tfci.jobs.run import needed_files
from tfci.model.phrases import first_few
from tfci.model.plan import Plan
from tfci.model.record import Machine, Record
from tfci.run.open_shell import ShellOptions, open_shell
from tfci.run.runner import RunOptions, run_plan
from tfci.sandbox import machine
from tfci.sandbox.choose import with_gpus
from tfci.sandbox.slurm_gpus import slurm_job
from tfci.session import Session
from tfci.source.clone import CloneRequest, check_out, free_clone
from tfci.source.received import Received
from tfci.store.records import read_record
from tfci.store.runs import Run
from tfci.util import files
from tfci.util.errors import InfrastructureError
from tfci.workers.far.tasks import Task
from tfci.workers.messages import EnvOrder, Files, PathOrder, RunOrder, ShellOrder
from tfci.workers.moving import moved
from tfci.worktree import Worktree


def run(order: RunOrder, task: Task, session: Session) -> Record:
    needs = ((Task.named(each.run).run, each.cell) for each in order.needs)
    runs = [(Run(read_record(folder.record_file), folder), cell) for folder, cell in needs]
    needed = needed_files(runs, task.folder)
    options = RunOptions(
        name=task.name, keep_warm=order.keep_warm, shell_on_failure=order.shell_on_failure
    )
    with _prepared(order, session) as (plan, session, worktree):
        plan = replace(plan, inputs=(*plan.inputs, *needed))
        worktree = worktree.but(needed={**worktree.needed, **needed})
        return run_plan(plan, session, worktree, options).record


def shell(order: ShellOrder, session: Session) -> int:
    options = ShellOptions(
        at_failure=order.at_failure,
        tools=order.tools,
        channel=order.channel,
        keep_warm=not slurm_job(),
    )
    with _prepared(order, session) as (plan, session, worktree):
        return open_shell(plan, plan.steps[order.step], session, worktree, options)


@contextmanager
def _prepared(
    order: RunOrder | ShellOrder, session: Session
) -> Iterator[tuple[Plan, Session, Worktree]]:
    session.secrets.declared |= {*order.declared}
    if order.plan.is_foreign:  # it gets no login of this machine's
        session = replace(session, caller=without_logins(session.caller))
    with _clone(order.files, session, is_replay=bool(order.plan.replay)) as (worktree, received):
        plan = moved(order.plan, order.files.paths, machine.own_paths(worktree.project.root))
        if plan.replay is None and machine.usable_gpus():  # a replay has been fitted already
            plan = replace(plan, sandbox=with_gpus(plan.sandbox, plan.variables))
        needed = {each: received.file(each.sha256) for each in plan.inputs}
        yield plan, session, worktree.but(needed=needed, downloads=(received.files,))


@contextmanager
def _clone(
    wanted: Files, session: Session, *, is_replay: bool
) -> Iterator[tuple[Worktree, Received]]:
    received = Received(session.cache.received / wanted.project)
    files.hold(received.folder)
    request = CloneRequest(source=wanted.source, received=received, keeps_files=wanted.keeps_files)
    with session.cache.use(), free_clone(session.cache, f"worker-{wanted.clone}") as top:
        clone = check_out(top, request, None, session.reporter)
        if clone.lacks_files and not is_replay:  # whose own clone lacks them too, and has said so
            raise InfrastructureError(
                f"the data of the LFS file {first_few(clone.lacks_files)} has not arrived",
                "tfci sends it from .git/lfs/objects. Run `git lfs fetch`, without lfs.storage.",
            )
        for lack in clone.lacks:
            session.reporter.warning(f"on the worker, {lack}.")
        yield Worktree.of_clone(Project(top / wanted.root), clone), received


def evaluate(order: EnvOrder, session: Session) -> bash.Evaluation:
    """The near side reads the trace, and so gets it with its own paths."""
    with _clone(order.files, session, is_replay=True) as (worktree, _):
        root = worktree.project.root
        near, far = order.files.paths, machine.own_paths(root)
        evaluator: bash.Evaluator = bash.evaluate
        if order.confined:
            from tfci.sandbox.docker.confined import ConfinedBash

            evaluator = ConfinedBash(worktree.top, session.cache).evaluate
        shipped = {f"{order.shipped}/{each.name}": each for each in SHIPPED_ENVS.iterdir()}
        env_files = [shipped.get(each) or Path(near.move(each, far)) for each in order.env_files]
        environment = {name: near.move(value, far) for name, value in order.environment.items()}
        result = evaluator(env_files, root, environment, order.timeout)
    pieces = result.trace.split(f"{SHIPPED_ENVS}/")
    return replace(result, trace=f"{order.shipped}/".join(far.move(e, near) for e in pieces))


def describe(session: Session) -> Machine:
    return machine.describe_machine(files.nearest_existing(session.cache.folder))


def has_path(order: PathOrder) -> bool:
    return os.path.exists(order.paths.move(order.path, machine.own_paths(Path())))  # noqa: PTH110
