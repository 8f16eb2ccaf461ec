"""The subject of `tfci bisect`: a job as each commit itself defines it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.config.jobs import Job
from tfci.config.project import Project
from tfci.config.workspace import Workspace
from tfci.jobs import planner
from tfci.model.plan import NeededArtifact, Plan, Source
from tfci.model.record import Record
from tfci.model.reporter import Reporter
from tfci.replay.adapt import Adapter, ReplayOptions
from tfci.replay.caller import Home
from tfci.replay.original import Original
from tfci.replay.replayer import with_refs
from tfci.replay.workplace import Files, reserved_clone
from tfci.run.inputs import input_of
from tfci.run.runner import run_plan
from tfci.run.site import Site
from tfci.search.search import State
from tfci.search.subject import Subject
from tfci.source.clone import check_out
from tfci.source.fetch import Fetcher
from tfci.source.git import Repository
from tfci.source.history import read_history
from tfci.source.status import remote_of
from tfci.source.unpushed import keep_unpushed
from tfci.store.runs import RunFolder
from tfci.util import clock
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint


class Wanted(Struct, frozen=True):
    job: Callable[[Workspace], Job]  # finds it in a commit's files
    envs: str | None


@contextmanager
def commit_range(
    wanted: Wanted, good: str, bad: str, home: Home, reporter: Reporter
) -> Iterator[Subject]:
    checkout = home.checkout
    if checkout is None:
        raise UsageError("bisect needs a git checkout", "run this in the project's folder.")
    good, bad = _commit(checkout, "--good", good), _commit(checkout, "--bad", bad)
    if good == bad:
        raise UsageError(f"--good and --bad are both {good[:12]}", "give two commits.")
    with reserved_clone(home, None) as top:
        commits = _Commits(wanted, top, checkout, home, reporter, clock.today())
        for commit in (good, bad):
            for warning in keep_unpushed(checkout, Source(commit=commit), home.store.commits):
                reporter.warning(warning)
        clone, workspace, source = commits.open(bad)
        Fetcher(clone, source, checkout, reporter).obtain_history(good, bad)
        history = read_history(clone, good, bad)
        if not history.bases:
            raise UsageError(
                f"{good[:12]} and {bad[:12]} have no history in common",
                "check both names. In a shallow clone, run `git fetch --unshallow`.",
            )
        plan = commits.plan(workspace, wanted.job(workspace))
        key = fingerprint(good, bad, plan.steps, plan.envs, plan.overrides, plan.passed_env)
        yield Subject(key=key, history=history, clone=clone, run=commits.run)


def _commit(checkout: Repository, option: str, revision: str) -> str:
    if commit := checkout.commits_of([revision]).get(revision):
        return commit
    raise UsageError(
        f"{option}: this checkout has no commit '{revision}'", "check the name, or fetch it first."
    )


class _Commits(Struct, frozen=True):
    _wanted: Wanted
    _top: Path
    _checkout: Repository
    _home: Home
    _reporter: Reporter
    _day: date

    def open(self, commit: str) -> tuple[Repository, Workspace, Source]:
        home, source = self._home, Source(remote=remote_of(self._checkout), commit=commit)
        clone, source = check_out(self._top, source, None, self._checkout, self._reporter)
        project = Project(self._top / home.root)
        if not project.root.is_dir():
            raise UsageError(f"{commit[:12]} has no folder '{home.root}'", "take a later commit.")
        return clone, Workspace.open(project, home.environment, home.secrets), source

    def plan(self, workspace: Workspace, job: Job) -> Plan:
        selection = planner.selection_for(job, workspace.selection(self._wanted.envs), workspace)
        config = workspace.compose(selection)
        return planner.make_plan(workspace, job, config, self._day, replaying=True)

    def run(self, state: State, shape: Callable[[Plan], Plan]) -> tuple[Record, RunFolder]:
        home = self._home
        clone, workspace, source = self.open(state.commit)
        site = Site(workspace, clone, home.store, home.cache)
        files = Files(workspace.project, clone, source, None)
        made: dict[str, dict[NeededArtifact, Path]] = {}

        def run(job: Job, shape: Callable[[Plan], Plan]) -> tuple[Record, RunFolder]:
            inputs = {key: path for name in job.needs for key, path in artifacts(name).items()}
            plan = replace(self.plan(workspace, job), source=source, root=home.root, warnings=())
            plan = with_refs(plan, files, self._checkout, self._reporter, use_own=True)
            plan = shape(self._as_a_replay(replace(plan, inputs=tuple(inputs)), workspace))
            return run_plan(plan, replace(site, inputs=inputs), self._reporter)

        def artifacts(name: str) -> dict[NeededArtifact, Path]:
            if name not in made:
                job = planner.job_named(workspace, name)
                record, folder = run(job, lambda plan: plan)
                _require_a_pass(record)
                made[name] = {
                    input_of(record, a): folder.artifacts / a.name for a in record.artifacts
                }
            return made[name]

        return run(self._wanted.job(workspace), shape)

    def _as_a_replay(self, plan: Plan, workspace: Workspace) -> Plan:
        """So that it uploads nothing."""
        original = Original.of_plan(plan, workspace.project.root)
        assert original.record
        adapter = Adapter(
            original=original,
            choices=ReplayOptions(),
            machine=original.record.machine,
            paths=original.record.machine.paths,
            caller=workspace.caller,
            secrets=workspace.secrets,
            in_place=False,
        )
        adapted = adapter.adapt(plan, is_complete=True, host_allowed=True).plan
        for what in adapted.replay.dropped if adapted.replay else ():
            self._reporter.notice(f"dropped {what}.")
        return adapted


def _require_a_pass(record: Record) -> None:
    if record.status == "interrupted":
        raise KeyboardInterrupt
    if record.status != "passed":
        raise UsageError(
            f"'{record.job}', which the job needs, did not pass in run {record.id}",
            f"bisect '{record.job}' first.",
        )
