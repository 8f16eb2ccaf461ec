"""From an Original to a Plan that is ready to run."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from tfci.config import bash, settings
from tfci.config.jobs import Job
from tfci.inputs.variables import variables_hash
from tfci.model.masked import masked
from tfci.model.paths import ANYWHERE, Paths
from tfci.model.plan import Plan, Source
from tfci.providers.commit_files import CommitFiles
from tfci.registry import INTEGRATIONS
from tfci.replay import clones, from_log, recompose
from tfci.replay.adapt import Adapter, ReplayPlan
from tfci.replay.assumptions import settle
from tfci.replay.caller import session_of_replay
from tfci.replay.fit import MissingResource
from tfci.replay.inputs import find_inputs
from tfci.replay.options import ReplayOptions
from tfci.replay.original import Original
from tfci.run.worker import machine_for, worker_of
from tfci.sandbox.machine import describe_machine
from tfci.session import Session
from tfci.source.clone import CloneRequest, clone_folder
from tfci.source.packs import PackReader
from tfci.source.status import read_status
from tfci.toolchain.lock import locked_toolchain
from tfci.toolchain.nearest import nearest_toolchain, other_versions
from tfci.util.errors import UsageError
from tfci.util.files import nearest_existing
from tfci.worktree import Worktree


class Consent(Protocol):
    def __call__(self, *replays: ReplayPlan) -> Collection[str]:
        """Shows them, and returns the permissions that the user has given, or raises."""


class Replayer:
    def __init__(self, session: Session, original: Original, options: ReplayOptions) -> None:
        checkout = session.checkout_if_any
        if options.here and checkout is None:
            raise UsageError("--here needs a checkout", "run this in the project's folder.")
        own_root = checkout.root if checkout else "."
        self.original = settle(original, options, session.repository, own_root)
        self.session = session_of_replay(session, self.original, options.settings)
        self.variables_changed = False  # whether a line's envs now give other values
        self._user = session
        self._recorded_source = original.fullest_source  # also where other code is to run
        self.options = options
        # Outside git there is nothing to clone, so --here runs in the project itself.
        self._in_place = options.here and not session.repository
        is_imported = self.original.recipe.imported_from is not None
        self._root = own_root if options.here and not is_imported else self.original.recipe.root
        self._family = clones.family_of(session, self.original)
        self._family += f"-{options.rebuild.name}" if options.rebuild else ""
        self._top = options.clone or clone_folder(session.cache, self._family)

    def preview(self) -> ReplayPlan:
        """As far as it is known without fetching or evaluating anything."""
        # A worker is not asked yet, since that may mean a wait in its queue.
        adapter, source = (
            self._adapter(is_fitted=not worker_of(self.session)),
            self.original.recipe.source,
        )
        paths, checkout = adapter.machine.paths, self.session.repository
        recorded = self.original.plan_at(paths)
        plan = recorded or recompose.outline(self.original.recipe_at(paths), self._guess())
        if self.options.here:
            source = replace(read_status(checkout), tree=None) if checkout else Source()
        plan, host_allowed = replace(plan, source=source), not self.original.foreign
        return adapter.adapt(plan, is_complete=recorded is not None, host_allowed=host_allowed)

    @contextmanager
    def prepared(self, consent: Consent) -> Iterator[tuple[ReplayPlan, Worktree]]:
        """Nothing is fetched, and nothing foreign runs, before `consent` returns."""
        needed, given = find_inputs(self.original, self.session.store), self.options.clone
        reserved = (
            nullcontext(given) if given else clones.reserved_clone(self.session, self._family)
        )
        with reserved as self._top, tempfile.TemporaryDirectory() as scratch:
            host_allowed = "host" in consent(self.preview())
            worktree, lacks = self._check_out(Path(scratch))
            self._read_its_files(worktree)
            worktree = worktree.but(needed=needed, downloads=(*self.original.download_folders(),))
            replay = self._complete(worktree, host_allowed)
            replay = replace(replay, lacks=(*replay.lacks, *lacks))
            consent(replay)
            yield replay, worktree

    def _read_its_files(self, worktree: Worktree) -> None:
        """For a log whose commit the user's checkout did not have."""
        original, clone = self.original, worktree.repository
        if original.logged and not original.has_files and clone:
            whole = from_log.with_plan(original, CommitFiles(clone, "HEAD"), self.options.job)
            recipe = replace(whole.recipe, source=original.recipe.source)
            self.original = replace(whole, recipe=recipe)

    def _check_out(self, scratch: Path) -> tuple[Worktree, list[MissingResource]]:
        original, rebuild = self.original, self.options.rebuild
        if self._in_place:
            return self.session.checkout.with_snapshot(self.session.secrets), []
        source, packs = original.recipe.source, original.packs(self.session.repository)
        like = self._recorded_source
        if self.options.here and self._user.repository:
            source, own = clones.stored_snapshot(self._user, self._user.repository)
            source, packs = _with_refs_of(like, source), [*own, *packs]
        source = replace(source, refs=source.refs or like.refs, layout=source.layout or like.layout)
        request = CloneRequest(
            source=source,
            pack=PackReader(scratch).gather(source, packs),
            like=like,
            umask=rebuild.umask if rebuild else None,
            days_old=rebuild.days_old if rebuild else 0,
            submodules=original.imported.submodules if original.imported else True,
        )
        worktree, lacks = clones.check_out(self.session, self._top, self._root, request)
        return worktree.but(foreign_pack=request.pack if original.foreign else None), lacks

    def _complete(self, worktree: Worktree, host_allowed: bool) -> ReplayPlan:
        adapter, options, project = self._adapter(), self.options, worktree.project
        paths = adapter.machine.paths
        whole = self.original.plan_at(paths) or self._recompose(worktree, paths, host_allowed)
        replay = adapter.adapt(whole, is_complete=True, host_allowed=host_allowed)
        self._compare_variables(paths, whole, replay.plan)
        plan = replace(
            replay.plan, source=masked(worktree.source, self._user.secrets), root=self._root
        )
        if plan.imported:
            plan = self._with_nearest_tools(plan)
            unlike = (
                f"{n} {a}, for which {b} stands in" for n, a, b in other_versions(plan.toolchain)
            )
            replay = replace(replay, lacks=(*replay.lacks, *map(MissingResource, unlike)))
        elif plan.toolchain and not plan.toolchain.conda:
            plan = replace(plan, toolchain=locked_toolchain(project, plan.toolchain.specs))
        other_code = bool(options.here or options.commit)
        for integration in INTEGRATIONS:
            plan = integration.pin(
                plan, self.original.recipe, project, options.settings, other_code
            )
        clones.fetch_refs(self.session, worktree, plan)
        return replace(replay, plan=plan)

    def _with_nearest_tools(self, plan: Plan) -> Plan:
        if plan.toolchain is None or plan.toolchain.conda:
            return plan
        channel, session = settings.TOOLS_CHANNEL.text(plan.variables), self.session
        with session.reporter.progress("Solving the job's tools"):
            return replace(
                plan, toolchain=nearest_toolchain(plan.toolchain.specs, channel, session.cache)
            )

    def _adapter(self, *, is_fitted: bool = True) -> Adapter:
        root = self.session.checkout.project.root if self._in_place else self._top / self._root
        nearest = nearest_existing(root)
        machine = machine_for(self.session, nearest) if is_fitted else describe_machine(nearest)
        return Adapter(
            original=self.original,
            choices=self.options,
            session=self.session,
            machine=replace(machine, checkout=str(root)),
            in_place=self._in_place,
            is_fitted=is_fitted,
        )

    def _guess(self) -> Job | None:
        """What the user's own checkout takes the text's script for."""
        if (checkout := self.session.checkout_if_any) and not self.original.recipe.steps:
            with suppress(UsageError):
                return recompose.find_job(checkout, str(self.original.recipe.job))
        return None

    def _recompose(self, worktree: Worktree, paths: Paths, host_allowed: bool) -> Plan:
        evaluate: bash.Evaluator = bash.evaluate
        if self.original.foreign and (worker := worker_of(self.session)):
            # The user has agreed to foreign code there, and not on this machine.
            evaluate = worker.evaluator(self.session, worktree, confined=not host_allowed)
        elif not host_allowed:
            from tfci.sandbox.docker.confined import ConfinedBash

            evaluate = ConfinedBash(worktree.top, self.session.cache).evaluate
        recipe = self.original.recipe_at(paths)
        plan = recompose.recompose(recipe, self.session, worktree, evaluate)
        if plan.job != recipe.job:
            self.session.reporter.notice(f"this takes {recipe.job} to mean {plan.job}.")
        return plan

    def _compare_variables(self, paths: Paths, *plans: Plan) -> None:
        """The line may be that of a replay, whose variables were adapted already."""
        recorded = self.original.recipe.variables_hash
        if self.original.plan or recorded in (
            None,
            *(variables_hash(p.moved(paths, ANYWHERE)) for p in plans),
        ):
            return
        self.variables_changed = True
        self.session.reporter.warning(
            "the env files now give other values than they gave the run, as when one reads the "
            "clock or the caller's environment. The run's bundle has the recorded values."
        )


def _with_refs_of(recorded: Source, own: Source) -> Source:
    """Only the files are to be the user's. A failure may come from a tag that the run lacked."""
    refs = {path: each.refs for path, each in recorded.by_path().items()}
    return own.edited(lambda path, each: replace(each, refs=refs.get(path) or each.refs))
