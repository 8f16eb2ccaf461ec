"""The subject of `tfci why`: replays that take each thing from the one run or from the other."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from tfci.config.workspace import Workspace
from tfci.inputs.factor import Cause, Factor
from tfci.model.plan import Plan, Source
from tfci.model.record import Record
from tfci.model.reporter import Reporter
from tfci.replay.adapt import ReplayOptions, ReplayPlan
from tfci.replay.caller import Home
from tfci.replay.original import Original
from tfci.replay.recompose import find_job
from tfci.replay.replayer import Replayer
from tfci.replay.workplace import reserved_clone
from tfci.run.runner import run_plan
from tfci.run.site import Site
from tfci.search.search import State
from tfci.search.setups import Setups
from tfci.search.subject import Subject
from tfci.source.fetch import Fetcher
from tfci.source.git import Repository
from tfci.source.history import History, read_history
from tfci.source.patches import Patch, patched, patches_of
from tfci.store.runs import RunFolder
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint


class Consent(Protocol):
    def __call__(self, *drafts: ReplayPlan) -> Collection[str]: ...


class _End(Struct, frozen=True):
    original: Original
    draft: ReplayPlan
    head: str  # its commit, or what stands in for it; empty if it has none
    patches: dict[str, Patch]
    packs: list[Path]

    @property
    def plan(self) -> Plan:
        return self.draft.plan


@contextmanager
def two_runs(
    good: Original,
    bad: Original,
    choices: ReplayOptions,
    home: Home,
    reporter: Reporter,
    consent: Consent,
) -> Iterator[Subject]:
    # Trials mix the two, so one is no more to be trusted than the other.
    good, bad = (replace(each, foreign=good.foreign or bad.foreign) for each in (good, bad))
    with reserved_clone(home, bad) as top:
        yield _Mixer(good, bad, replace(choices, clone=top), home, reporter, consent).subject


class _Mixer:
    def __init__(
        self,
        good: Original,
        bad: Original,
        choices: ReplayOptions,
        home: Home,
        reporter: Reporter,
        consent: Consent,
    ) -> None:
        self._choices, self._home, self._reporter, self._consent = choices, home, reporter, consent
        self._clone: Repository | None = None
        replayers = [Replayer(each, choices, home, reporter) for each in (good, bad)]
        for name, replayer in zip(("GOOD", "BAD"), replayers, strict=True):
            for note in replayer.original.notes:
                reporter.notice(f"{name}: {note}")
        consent(*(each.preview() for each in replayers))
        self._good, self._bad = map(self._open, replayers)
        if self._good.plan.root != self._bad.plan.root:
            raise UsageError(
                f"the runs are of two projects, in '{good.recipe.root}' and '{bad.recipe.root}'",
                "give two runs of one project; `tfci diff` compares any two.",
            )
        self._setups = Setups(self._good.plan, self._bad.plan)
        self._factors = [*self._patch_factors(), *self._setups.factors]
        settings = home.secrets.refer_all(choices.settings)
        self.subject = Subject(
            key=fingerprint(good.recipe, bad.recipe, settings, self._bad.plan.source.state),
            history=self._history(),
            clone=self._clone,
            run=self._run,
            factors=self._factors,
            good=good,
            bad=bad,
            lacks=tuple(dict.fromkeys((*self._bad.draft.lacks, *self._good.draft.lacks))),
        )

    def _open(self, replayer: Replayer) -> _End:
        original = replayer.original
        with replayer.prepared(self._consent) as (draft, site):
            clone = self._clone = site.repository
            self._root = site.workspace.project.root
        if clone is None or self._choices.here:
            return _End(original, draft, "", {}, [])
        head = clone.commits_of(["HEAD"]).get("HEAD", "")
        return _End(original, draft, head, patches_of(clone, draft.plan.source), original.packs())

    def _history(self) -> History:
        good, bad, clone = self._good.head, self._bad.head, self._clone
        if good == bad or clone is None:
            return History(good, bad)
        if not (good and bad):
            return History(good, bad, {bad: [good]})
        source = self._bad.plan.source
        Fetcher(clone, source, self._home.checkout, self._reporter).obtain_history(good, bad)
        return read_history(clone, good, bad)

    def _patch_factors(self) -> Iterator[Factor]:
        good, bad = self._good.patches, self._bad.patches
        for path in sorted(good.keys() | bad.keys()):
            if good.get(path) != bad.get(path):
                a, b = (each[path].change.kind if path in each else None for each in (good, bad))
                yield Factor(Cause(kind="patch", name=path, good=a, bad=b))

    def _run(self, state: State, shape: Callable[[Plan], Plan]) -> tuple[Record, RunFolder]:
        taken = [self._factors[number] for number in sorted(state.factors)]
        refs = (self._good if state.commit == self._good.head else self._bad).plan.refs
        with tempfile.TemporaryDirectory() as scratch:
            source = self._source(state.commit, taken, Path(scratch))
            mixed = replace(self._setups.plan(taken), source=source, refs=refs)
            original = self._original(mixed, list(Path(scratch).iterdir()))
            replayer = Replayer(original, self._choices, self._home, self._reporter)
            with replayer.prepared(self._consent) as (draft, site):
                plan = draft.plan
                if self._setups.steps_follow_the_files:
                    plan = self._setups.with_time_limits(_with_own_steps(plan, site), taken)
                if not original.foreign:
                    self._home.store.keep_changes(Path(scratch))
                return run_plan(shape(plan), site, self._reporter)

    def _source(self, commit: str, taken: Sequence[Factor], packs: Path) -> Source:
        good, bad = self._good, self._bad
        paths = {each.cause.name for each in taken if each.cause.kind == "patch"}
        patches = {path: patch for path, patch in good.patches.items() if path not in paths}
        patches |= {path: patch for path, patch in bad.patches.items() if path in paths}
        for end in (good, bad):
            if (commit, patches) == (end.head, end.patches):
                return end.plan.source
        assert self._clone
        model = (good if commit == good.head else bad).plan.source
        branch = model.branch if commit in (good.head, bad.head) else None
        bare = Source(remote=model.remote, branch=branch, commit=commit or None)
        submodules = (*good.plan.source.submodules, *bad.plan.source.submodules)
        return patched(self._clone, bare, list(patches.values()), submodules, packs)

    def _original(self, plan: Plan, packs: list[Path]) -> Original:
        good, bad = self._good, self._bad
        assert plan.replay
        unrun = Original.of_plan(plan, self._root)
        recipe = replace(
            unrun.recipe,
            id=bad.original.recipe.id,
            bazel_version=plan.replay.bazel_version,
            remote_uses=(*good.original.recipe.remote_uses, *bad.original.recipe.remote_uses),
        )
        return replace(
            unrun,
            recipe=recipe,
            folder=(bad if plan.inputs == bad.plan.inputs else good).original.folder,
            foreign=bad.original.foreign,
            more_packs=(*good.packs, *bad.packs, *packs),
        )


def _with_own_steps(plan: Plan, site: Site) -> Plan:
    ours = site.workspace
    job = find_job(Workspace.open(ours.project, ours.caller, ours.secrets), plan.job)
    steps = tuple(replace(step, run=ours.secrets.refer(step.run)) for step in job.steps)
    return replace(plan, steps=steps, report_globs=job.reports)
