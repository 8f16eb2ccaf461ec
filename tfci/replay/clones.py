"""The private clones that replays run in."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tfci.config.project import Project
from tfci.model.plan import Plan, Source
from tfci.replay.original import Original
from tfci.session import Session
from tfci.source import clone
from tfci.source.fetch import Fetcher
from tfci.source.git import Repository
from tfci.source.snapshot import take_snapshot
from tfci.source.unpushed import keep_unpushed
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint
from tfci.worktree import Worktree


def family_of(session: Session, original: Original | None) -> str:
    """Foreign code never shares a clone, and so a sandbox, with the user's own."""
    whose = ("foreign", original.recipe.source.remote) if original and original.foreign else ()
    return fingerprint(session.store.folder, *whose)


@contextmanager
def reserved_clone(session: Session, family: str) -> Iterator[Path]:
    session.store.hold()
    with session.cache.use(), clone.free_clone(session.cache, family) as top:
        yield top


def check_out(
    session: Session, top: Path, root: str, source: Source, pack: Path | None
) -> Worktree:
    repository, source = clone.check_out(top, source, pack, session.repository, session.reporter)
    if not (top / root).is_dir() or (top / root).resolve() != top / root:
        raise UsageError(
            f"the replayed tree has no folder '{root}' for the project",
            "check that the commit is one of this project's.",
        )
    return Worktree.of_clone(Project(top / root), repository, source)


def fetch_refs(session: Session, worktree: Worktree, plan: Plan) -> None:
    if worktree.repository:
        fetcher = Fetcher(
            worktree.repository, worktree.source, session.repository, session.reporter
        )
        fetcher.obtain_refs(plan.refs)


def stored_snapshot(session: Session, checkout: Repository) -> tuple[Source, list[Path]]:
    """For a copy of the checkout, so that its ignored files stay out and it stays as it is."""
    snapshot, store = take_snapshot(checkout, session.secrets), session.store
    store.keep_changes(snapshot.packs)
    for warning in keep_unpushed(checkout, snapshot.source, store.commits):
        session.reporter.warning(warning)
    for each in snapshot.source.with_submodules():
        if paths := [change.path for change in each.changes if change.omitted]:
            session.reporter.warning(
                f"--here goes without your changes to {', '.join(paths)}: "
                "they are too big to record, unreadable, or hold a secret."
            )
    return snapshot.source, store.packs(snapshot.source, commits=())
