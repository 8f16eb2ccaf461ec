"""The subject of `tfci bisect`: a job as each commit itself defines it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from tfci.config.jobs import Job
from tfci.jobs.plan import plan_job
from tfci.jobs.request import JobOptions, JobRequest, request_job
from tfci.jobs.run import NeededJobDidNotPass, Pipeline, run_job
from tfci.model.plan import Plan, Source
from tfci.replay import clones
from tfci.replay.adapt import Adapter
from tfci.replay.options import ReplayOptions
from tfci.replay.original import Original
from tfci.run.worker import machine_for
from tfci.search.search import State
from tfci.search.subject import Subject, refuse_trial_without
from tfci.session import Session
from tfci.source.clone import CloneRequest
from tfci.source.fetch import Fetcher
from tfci.source.git import Repository
from tfci.source.history import read_history
from tfci.source.snapshot import take_snapshot
from tfci.source.unpushed import keep_unpushed
from tfci.store.runs import Run
from tfci.util import clock
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint
from tfci.worktree import Worktree


@contextmanager
def commit_range(
    session: Session, find_job: Callable[[Worktree], Job], options: JobOptions, good: str, bad: str
) -> Iterator[Subject]:
    checkout, day = session.repository, clock.today()
    if checkout is None:
        raise UsageError("bisect needs a git checkout", "run this in the project's folder.")
    good, bad = _commit(checkout, "--good", good), _commit(checkout, "--bad", bad)
    if good == bad:
        raise UsageError(f"--good and --bad are both {good[:12]}", "give two commits.")

    own = take_snapshot(checkout, session.secrets).source  # for its refs and its layout

    def open_commit(commit: str) -> tuple[Worktree, JobRequest]:
        wanted = CloneRequest(source=Source(remote=own.remote, commit=commit), like=own)
        worktree, lacks = clones.check_out(session, top, session.checkout.root, wanted)
        refuse_trial_without(lacks)
        return worktree, request_job(session, worktree, find_job(worktree), options, day)

    def run(state: State, shape: Callable[[Plan], Plan]) -> Run:
        return _run(session, *open_commit(state.commit), shape)

    with clones.reserved_clone(session, clones.family_of(session, None)) as top:
        for commit in (good, bad):
            for warning in keep_unpushed(checkout, Source(commit=commit), session.store.commits):
                session.reporter.warning(warning)
        worktree, request = open_commit(bad)
        clone = worktree.mirror
        assert clone
        Fetcher(clone, worktree.source, checkout, session.reporter).obtain_history(good, bad)
        history = read_history(clone, good, bad)
        if not history.bases:
            raise UsageError(
                f"{good[:12]} and {bad[:12]} have no history in common",
                "check both names. In a shallow clone, run `git fetch --unshallow`.",
            )
        plan = plan_job(session, worktree, request)
        key = fingerprint(good, bad, plan.steps, plan.labels, plan.overrides, plan.passed_env)
        yield Subject(key=key, history=history, clone=clone, run=run)


def _commit(checkout: Repository, option: str, revision: str) -> str:
    if commit := checkout.commits_of([revision]).get(revision):
        return commit
    raise UsageError(
        f"{option}: this checkout has no commit '{revision}'", "check the name, or fetch it first."
    )


def _run(
    session: Session, worktree: Worktree, request: JobRequest, shape: Callable[[Plan], Plan]
) -> Run:
    def as_a_replay(plan: Plan) -> Plan:
        """So that it uploads nothing."""
        clones.fetch_refs(session, worktree, plan)
        machine = machine_for(session, worktree.project.root)
        original = Original.of_plan(plan, machine)
        adapter = Adapter(
            original=original, choices=ReplayOptions(), session=session, machine=machine
        )
        plan = adapter.adapt(replace(plan, warnings=()), is_complete=True, host_allowed=True).plan
        for what in plan.replay.dropped if plan.replay else ():
            session.reporter.notice(f"dropped {what}.")
        return shape(plan) if plan.job == request.job.name else plan

    try:
        return run_job(session, worktree, request, Pipeline(adapt=as_a_replay))
    except NeededJobDidNotPass as needed:
        record = needed.run.record
    if record.status == "interrupted":
        raise KeyboardInterrupt
    raise UsageError(
        f"'{record.job}', which the job needs, did not pass in run {record.id}",
        f"bisect '{record.job}' first.",
    )
