"""Settling which code, job and day a replay is for, where the text or the user leaves it open."""

import re

from msgspec.structs import replace

from tfci.model.plan import COMMAND_JOB, GIT_OBJECT_ID, Source, Submodule
from tfci.replay.options import ReplayOptions
from tfci.replay.original import Original
from tfci.source.git import Repository
from tfci.source.status import remote_of
from tfci.util import clock
from tfci.util.errors import UsageError

_FOR_THE_BUNDLE = "ask for the run's bundle, which `tfci export` makes"


def settle(
    original: Original, choices: ReplayOptions, checkout: Repository | None, root: str
) -> Original:
    """`root` is the user's project within their checkout."""
    if "TFCI" in choices.settings:
        raise UsageError(
            "--set cannot change TFCI: a replay keeps the run's envs",
            "set the variable that should differ, or use `tfci run -e ENVS`.",
        )
    if choices.here and choices.commit:
        raise UsageError("--here and --commit both say which code to use", "give one of them.")
    if original.recipe.imported_from and not original.plan:
        raise UsageError(
            f"that run replayed a job of {original.recipe.imported_from}, "
            "whose steps a repro line does not hold",
            f"give that job's log, or {_FOR_THE_BUNDLE}.",
        )
    if original.recipe.id is None and not original.logged:
        original = _settle_text(original, choices, root)
    if omitted := [name for name in original.recipe.omitted if name != "failed_only"]:
        if original.recipe.job == COMMAND_JOB and "steps" in omitted:
            raise UsageError("the command was too long for the repro line", f"{_FOR_THE_BUNDLE}.")
        original = original.noting(
            f"the run's {' and '.join(omitted)} were too long for the repro line; its bundle has "
            "them."
        )
    if choices.here:
        return original
    original, source = _settle_source(original, choices.commit, checkout)
    return replace(original, recipe=replace(original.recipe, source=source))


def _settle_text(original: Original, choices: ReplayOptions, root: str) -> Original:
    recipe = original.recipe
    job = choices.job or recipe.job
    if job is None:
        raise UsageError(
            "the text does not say which job or script ran", "add it, as in --job pycpp."
        )
    if recipe.envs is None:
        original = original.noting("the text has no TFCI, so this assumes the project's default.")
    if recipe.date is None:
        original = original.noting("the text has no date, so this assumes today.")
    day = recipe.date or clock.today().isoformat()
    return replace(original, recipe=replace(recipe, job=job, date=day, root=root))


def _settle_source(
    original: Original, revision: str | None, checkout: Repository | None
) -> tuple[Original, Source]:
    source = original.fullest_source
    if revision:
        if source.commit and len(revision) >= 7 and source.commit.startswith(revision):
            return original, _committed(source)
        return original, _at(revision, source, checkout)
    if source.commit is None and original.logged and (short := original.logged.source.commit):
        refs = source.refs.listed if source.refs else ()
        request = "".join(
            f" origin {each.name}" for each in refs if "/merge-requests/" in each.name
        )
        raise UsageError(
            f"the log has only the start of its commit, {short}, and no checkout here has that",
            f"run this in its checkout after `git fetch{request}`, or give the job's URL.",
        )
    if source.commit is None and original.recipe.id is None:
        if checkout is None or not checkout.has("HEAD"):
            raise UsageError(
                "the text names no commit, and this is not a checkout",
                "run this in a checkout of the project, with --commit REV if it is not HEAD.",
            )
        head = _at("HEAD", source, checkout)
        note = f"the text names no commit, so this assumes HEAD, {head.commit}. --commit gives one."
        return original.noting(note), head
    if source.commit is None and (source.tree is None or original.plan is None):
        raise UsageError(
            "that run had no git commit, so tfci cannot get its files",
            "--here replays it on the files that you have now.",
        )
    if original.plan:
        return original, source
    changes = [change for each in source.with_submodules() for change in each.changes]
    names = ", ".join(change.path for change in changes)
    if any(change.kind != "untracked" for change in changes):
        raise UsageError(
            f"that run had uncommitted changes, which a repro line does not hold: {names}",
            f"{_FOR_THE_BUNDLE}. --commit {source.commit} replays it without them.",
        )
    if changes:
        note = f"the replay goes without the run's uncommitted, untracked files, such as {names}."
        original = original.noting(f"{note} Its bundle has them.")
    return original, _committed(source)


def _committed(source: Source) -> Source:
    if any(change.path == sub.path for change in source.changes for sub in source.submodules):
        return replace(source, tree=None, commit_tree=None, changes=(), submodules=())
    return replace(
        source,
        tree=source.commit_tree if source.changes else source.tree,
        commit_tree=None,
        changes=(),
        submodules=tuple(
            Submodule(path=each.path, source=_committed(each.source)) for each in source.submodules
        ),
    )


def _at(revision: str, source: Source, checkout: Repository | None) -> Source:
    commit = checkout.commits_of([revision]).get(revision) if checkout else None
    if not commit and not re.fullmatch(GIT_OBJECT_ID, revision):
        raise UsageError(
            f"--commit: this checkout has no commit '{revision}'",
            "fetch it first, or give its full id.",
        )
    remote = source.remote or (remote_of(checkout) if checkout else None)
    return Source(remote=remote, commit=commit or revision)
