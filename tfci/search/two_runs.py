"""The subject of `tfci why`: replays that take each thing from the one run or from the other."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.inputs.factor import Cause, Factor
from tfci.inputs.steps import follow_the_files
from tfci.jobs.plan import referred
from tfci.model.plan import Plan, Source
from tfci.replay.adapt import ReplayPlan
from tfci.replay.clones import family_of, reserved_clone
from tfci.replay.locate import Locator
from tfci.replay.options import ReplayOptions
from tfci.replay.original import Original
from tfci.replay.recompose import find_job
from tfci.replay.replayer import Consent, Replayer
from tfci.replay.reproduce import reproduce
from tfci.run.runner import RunOptions, run_plan
from tfci.run.worker import machine_for
from tfci.search.mixing import Mixer
from tfci.search.search import State
from tfci.search.subject import Edit, Subject, refuse_trial_without
from tfci.search.symptom import symptom_of
from tfci.search.within_repository import within_repository
from tfci.search.within_toolchain import within_toolchain
from tfci.session import Session
from tfci.source.fetch import Fetcher
from tfci.source.git import Repository
from tfci.source.history import History, read_history
from tfci.source.patches import Patch, patched, patches_of
from tfci.store.records import read_record
from tfci.store.runs import Run
from tfci.util.errors import InfrastructureError, UsageError
from tfci.util.fingerprint import fingerprint


class _End(Struct, frozen=True):
    original: Original
    draft: ReplayPlan
    head: str  # its commit, or what stands in for it; empty if it has none
    patches: dict[str, Patch]
    packs: list[Path]

    @property
    def plan(self) -> Plan:
        return self.draft.plan

    def completed_by(self, other: "_End") -> "_End":
        """What is not known of a run is taken to be as in the other, and so is never blamed."""
        known, theirs = self.original.fullest_source, other.original.fullest_source
        others = other.plan.source.by_path()

        def completed(path: str, own: Source) -> Source:
            like = others.get(path, own) if theirs.refs else Source()
            return own if known.refs else replace(own, refs=like.refs, layout=like.layout)

        plan = replace(self.plan, source=self.plan.source.edited(completed))
        return replace(self, draft=replace(self.draft, plan=plan))


@contextmanager
def two_runs(
    session: Session, good: str, bad: str, options: ReplayOptions, consent: Consent
) -> Iterator[Subject]:
    ends = [_located(session, each, options.job) for each in (good, bad)]
    first, second = (each.recipe.outcome and each.recipe.outcome.status for each in ends)
    if second == "passed":
        raise UsageError(
            "BAD passed, so there is no failure to explain",
            "the run that failed comes second: swap them."
            if first == "failed"
            else "`tfci diff` shows what differs between any two runs.",
        )
    if first == "failed":
        _refuse_unless_good(*ends)
    ends = _with_logs_replayed(session, ends, options, consent)
    # Trials mix the two, so one is no more to be trusted than the other.
    a, b = (replace(each, foreign=any(end.foreign for end in ends)) for each in ends)
    with reserved_clone(session, family_of(session, b)) as top:
        yield _TwoRuns(session, a, b, replace(options, clone=top), consent).subject


def _refuse_unless_good(good: Original, bad: Original) -> None:
    """A run that failed will do as GOOD only if it got past the failure of BAD."""
    wanted = symptom_of(bad)
    found = symptom_of(good, by_tails=bool(wanted and wanted.by_tails))
    if not (wanted and found):
        return
    new, names = wanted.less(found), [step.name for step in good.recipe.steps]
    if good.record:
        is_good = bool(new.marks) and new.read(good.record)[0] == "good"
    else:
        before = names[: names.index(found.step)] if found.step in names else []
        is_good = bool(found.tests and wanted.tests - found.tests) or wanted.step in before
    if not is_good:
        raise UsageError(
            f"GOOD failed too, and did not get past the failure of BAD: {found}",
            "give a run that passed as GOOD. `tfci diff --logs` compares two that failed.",
        )


def _with_logs_replayed(
    session: Session, ends: list[Original], options: ReplayOptions, consent: Consent
) -> list[Original]:
    """A job's log does not say all that it downloaded, and the record of its replay does."""
    if not any(each.logged for each in ends):
        return ends
    replayers = [Replayer(session, each, replace(options, here=False)) for each in ends]
    consent(*(each.preview() for each in replayers))
    return [
        _replayed(name, end, replayer, consent) if end.logged else end
        for name, end, replayer in zip(("GOOD", "BAD"), ends, replayers, strict=True)
    ]


def _replayed(name: str, log: Original, replayer: Replayer, consent: Consent) -> Original:
    replayer.session.reporter.notice(f"replaying {name} from its log.")
    done = reproduce(log, replayer, consent, RunOptions())
    record, verdict = done.run.record, done.verdict
    if record.status == "interrupted":
        raise KeyboardInterrupt
    if record.error:
        raise InfrastructureError(record.error.message, record.error.hint)
    if verdict.word != "same":
        raise UsageError(
            f"the replay of {name} is not known to end as its log does: {verdict.reasons[0]}",
            f"a search might find the cause of another failure. If `tfci show {record.id}` shows "
            f"what the job did, give {record.id} as {name}.",
        )
    return Original.of_record(record, done.run.folder)


def _located(session: Session, wanted: str, job: str | None) -> Original:
    """`last` passes over trials, so that the same command resumes a search."""
    runs = session.store.runs() if wanted == "last" else ()
    ids = (run.id for run in runs if not read_record(run.record_file).is_trial)
    return Locator(session).original(next(ids, wanted), job)


class _TwoRuns:
    def __init__(
        self,
        session: Session,
        good: Original,
        bad: Original,
        choices: ReplayOptions,
        consent: Consent,
    ) -> None:
        self._session, self._choices, self._consent = session, choices, consent
        self._clone: Repository | None = None
        replayers = [Replayer(session, each, choices) for each in (good, bad)]
        for name, replayer in zip(("GOOD", "BAD"), replayers, strict=True):
            for note in replayer.original.notes:
                session.reporter.notice(f"{name}: {note}")
        consent(*(each.preview() for each in replayers))
        first, second = map(self._open, replayers)
        self._good, self._bad = first.completed_by(second), second.completed_by(first)
        if self._good.plan.root != self._bad.plan.root:
            raise UsageError(
                f"the runs are of two projects, in '{good.recipe.root}' and '{bad.recipe.root}'",
                "give two runs of one project; `tfci diff` compares any two.",
            )
        self._mixer = Mixer(self._good.plan, self._bad.plan)
        self._factors = [*self._patch_factors(), *self._mixer.factors]
        settings = session.secrets.refer_all(choices.settings)
        self.subject = Subject(
            key=fingerprint(good.recipe, bad.recipe, settings, self._bad.plan.source.state),
            history=self._history(),
            clone=self._clone,
            run=self._run,
            factors=self._factors,
            good=good,
            bad=bad,
            lacks=tuple(dict.fromkeys((*self._bad.draft.lacks, *self._good.draft.lacks))),
            within=self._within,
        )

    def _open(self, replayer: Replayer) -> _End:
        original = replayer.original
        with replayer.prepared(self._consent) as (draft, worktree):
            self._clone, clone = worktree.mirror or worktree.repository, worktree.repository
            self._machine = machine_for(self._session, worktree.project.root)
        packs = original.packs(self._session.repository)
        if clone is None or self._clone is None or self._choices.here:
            return _End(original, draft, "", {}, packs)
        head = clone.commits_of(["HEAD"]).get("HEAD", "")
        return _End(original, draft, head, patches_of(self._clone, draft.plan.source), packs)

    def _history(self) -> History:
        good, bad, clone = self._good.head, self._bad.head, self._clone
        if good == bad or clone is None:
            return History(good, bad)
        if not (good and bad):
            return History(good, bad, {bad: [good]})
        source = self._bad.plan.source
        Fetcher(clone, source, self._session.repository, self._session.reporter).obtain_history(
            good, bad
        )
        return read_history(clone, good, bad)

    def _patch_factors(self) -> Iterator[Factor]:
        good, bad = self._good.patches, self._bad.patches
        for path in sorted(good.keys() | bad.keys()):
            if good.get(path) != bad.get(path):
                a, b = (each[path].change.kind if path in each else None for each in (good, bad))
                yield Factor(Cause(kind="patch", name=path, good=a, bad=b))

    def _within(self, state: State, number: int) -> Iterable[Subject]:
        cause, run = self._factors[number].cause, partial(self._run_edited, state)
        ends = self._good.plan, self._bad.plan, self._session
        if cause.kind == "repository":
            return within_repository(self.subject, run, cause.name, *ends)
        return within_toolchain(self.subject, run, *ends) if cause.kind == "tool" else ()

    def _run(self, state: State, shape: Edit) -> Run:
        return self._run_edited(state, lambda plan: plan, (), shape)

    def _run_edited(self, state: State, edit: Edit, downloads: Sequence[Path], shape: Edit) -> Run:
        taken = [self._factors[number] for number in sorted(state.factors)]
        good, bad = self._good.plan, self._bad.plan
        with tempfile.TemporaryDirectory() as scratch:
            source = self._source(state.commit, taken, Path(scratch))
            packs = list(Path(scratch).iterdir())
            mixed = edit(self._mixer.plan(taken, replace(good, source=source)))
            original = self._original(mixed, packs, downloads)
            replayer = Replayer(self._session, original, self._choices)
            with replayer.prepared(self._consent) as (draft, worktree):
                refuse_trial_without(each for each in draft.lacks if each not in self.subject.lacks)
                plan, secrets = draft.plan, replayer.session.secrets
                if follow_the_files(good, bad):
                    job = find_job(worktree, plan.job)
                    secrets.declared |= worktree.jobs.secret_names()
                    secrets.learn(replayer.session.caller.items())
                    steps = tuple(referred(step, secrets) for step in job.steps)
                    steps = self._mixer.plan(taken, replace(good, steps=steps)).steps
                    plan = replace(plan, steps=steps, report_globs=job.reports)
                if not original.foreign:
                    self._session.store.keep_changes(
                        {each.name: each.read_bytes() for each in packs}
                    )
                return run_plan(shape(plan), replayer.session, worktree, RunOptions())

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
        bare = Source(remote=model.remote, commit=commit or None)
        submodules = (*good.plan.source.submodules, *bad.plan.source.submodules)
        return patched(self._clone, bare, list(patches.values()), submodules, packs)

    def _original(self, plan: Plan, packs: list[Path], downloads: Sequence[Path]) -> Original:
        good, bad = self._good, self._bad
        unrun = Original.of_plan(plan, self._machine)
        recipe = replace(
            unrun.recipe,
            id=bad.original.recipe.id,
            remote_uses=(*good.original.recipe.remote_uses, *bad.original.recipe.remote_uses),
        )
        return replace(
            unrun,
            recipe=recipe,
            folder=(bad if plan.inputs == bad.plan.inputs else good).original.folder,
            foreign=bad.original.foreign,
            more_packs=(*good.packs, *bad.packs, *packs),
            more_downloads=(
                *downloads,
                *(p for it in (good, bad) for p in it.original.download_folders()),
            ),
        )
