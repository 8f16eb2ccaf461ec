"""Replaying a run to its verdict, or to a shell."""

from msgspec import Struct
from msgspec.structs import replace

from tfci.inputs.difference import Difference
from tfci.model.outcome import failures_of
from tfci.model.record import REMOTE_USES, Record
from tfci.replay.comparison import compare, with_surroundings
from tfci.replay.fit import MissingResource
from tfci.replay.locate import Locator
from tfci.replay.log_verdict import compare_with_log
from tfci.replay.options import ReplayOptions
from tfci.replay.original import Original
from tfci.replay.recordings import with_downloads
from tfci.replay.replayer import Consent, Replayer
from tfci.replay.verdict import Verdict, judge
from tfci.run.open_shell import ShellOptions, open_shell
from tfci.run.runner import RunOptions, run_plan
from tfci.session import Session
from tfci.store.runs import Run
from tfci.util.errors import UsageError


class Compared(Struct, frozen=True):
    name: str  # of a test, a target or the step
    original: tuple[str, ...] | None  # None if it did not fail so, or only a hash is known
    replay: tuple[str, ...] | None


class Reproduction(Struct, frozen=True):
    run: Run
    verdict: Verdict
    differences: list[Difference]
    missing: tuple[MissingResource, ...]
    likely_reasons: list[str]
    compared: list[Compared]


def begin_replay(
    session: Session, wanted: str, options: ReplayOptions
) -> tuple[Original, Replayer]:
    original = Locator(session).original(wanted, options.job)
    replayer = Replayer(session, original, options)
    for note in replayer.original.notes:
        session.reporter.notice(note)
    return original, replayer


def reproduce(
    original: Original, replayer: Replayer, consent: Consent, options: RunOptions
) -> Reproduction:
    """`original` is as it was given, before the Replayer settled what it leaves open."""
    session = replayer.session
    with replayer.prepared(consent) as (replay, worktree):
        run = run_plan(replay.plan, session, worktree, options)
        repositories = [each for each in (worktree.repository, session.repository) if each]
        replayed = Original.of_record(run.record, run.folder)
        if original.logged:  # it now has what the commit's files add
            original = replace(
                replayer.original,
                recipe=replace(replayer.original.recipe, source=original.recipe.source),
            )
        found = compare(original, replayed, repositories) if run.record.steps[0].started else []
    if replayer.variables_changed:
        hashes = original.recipe.variables_hash, replayed.recipe.variables_hash
        found.insert(0, Difference("variable", "the hash of all variables", *hashes))
    for use in replayed.recipe.remote_uses:
        if use not in original.recipe.remote_uses:
            session.reporter.notice(
                f"dropped {REMOTE_USES[use]}, which an rc file or a script turns on."
            )
    if original.logged:
        return _beside_the_log(original, run, replay.lacks, found)
    trees = ([s.tree for s in it.fullest_source.with_submodules()] for it in (original, replayed))
    other_code = next(trees) != next(trees)
    verdict = judge(
        original.recipe.outcome, run.record, replay.lacks, original.record, other_code=other_code
    )
    verdict = with_downloads(verdict, original, run.record, found, is_live=replayer.options.live)
    reasons: list[str] = []
    if verdict.word != "same" and original.recipe.outcome and run.record.steps[0].started:
        found, reasons = with_surroundings(
            original, replayed, found, ("the original", "the replay")
        )
    compared = _compared(original.record, run.record)
    return Reproduction(run, verdict, found, replay.lacks, reasons, compared)


def _beside_the_log(
    original: Original,
    run: Run,
    lacks: tuple[MissingResource, ...],
    found: list[Difference],
) -> Reproduction:
    assert original.logged and original.imported
    source = run.record.source
    other_code = bool(source.changes) or source.commit != original.recipe.source.commit
    result = compare_with_log(original.logged, original.imported, run, lacks, other_code=other_code)
    then, now = (
        {name: each.excerpt.lines for name, each in failures.items()}
        for failures in (original.imported.failures, result.failures)
    )
    compared = [Compared(name, then.get(name), now.get(name)) for name in then | now]
    return Reproduction(run, result.verdict, [*result.packages, *found], lacks, [], compared)


def _compared(original: Record | None, replay: Record) -> list[Compared]:
    def lines(record: Record | None) -> dict[str, tuple[str, ...]]:
        failures = failures_of(record) if record else []
        return {each.name: each.excerpt.lines for each in failures if each.excerpt}

    then, now = lines(original), lines(replay)
    return [Compared(name, then.get(name), now.get(name)) for name in then | now]


def shell_in_replay(replayer: Replayer, consent: Consent, options: ShellOptions) -> int:
    outcome = replayer.original.recipe.outcome
    name = outcome and (outcome.step or next(iter(outcome.other_failed_steps), None))
    if options.at_failure and not name:
        raise UsageError(
            "--at-failure: no step of that run is known to have failed", "leave it out."
        )
    with replayer.prepared(consent) as (replay, worktree):
        steps = replay.plan.steps
        failed = next((step for step in steps if step.name == name), None)
        if options.at_failure and failed is None:
            raise UsageError(
                f"--at-failure: this commit's job has no step '{name}'", "leave it out."
            )
        return open_shell(replay.plan, failed or steps[0], replayer.session, worktree, options)
