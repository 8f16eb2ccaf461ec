"""The private clones that replays run in."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tfci.config.project import Project
from tfci.model.git_state import REMOTES
from tfci.model.phrases import first_few
from tfci.model.plan import Plan, Source
from tfci.replay.fit import MissingResource
from tfci.replay.original import Original
from tfci.session import Session
from tfci.source import clone
from tfci.source.fetch import Fetcher
from tfci.source.git import Repository
from tfci.source.snapshot import take_snapshot
from tfci.source.unpushed import keep_tags, keep_unpushed
from tfci.source.write_refs import lend_objects, write_shallow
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
    session: Session, top: Path, root: str, request: clone.CloneRequest
) -> tuple[Worktree, list[MissingResource]]:
    made = clone.check_out(top, request, session.repository, session.reporter)
    if not (top / root).is_dir() or (top / root).resolve() != top / root:
        raise UsageError(
            f"the replayed tree has no folder '{root}' for the project",
            "check that the commit is one of this project's.",
        )
    lacks = [*map(MissingResource, made.lacks)]
    if made.lacks_files:
        text = f"the data of the LFS file {first_few(made.lacks_files)} is not available"
        hint = "it needs the run's bundle, or git-lfs and a remote that has the data"
        lacks.append(MissingResource(f"{text}; {hint}", needed=True))
    return Worktree.of_clone(Project(top / root), made), lacks


def fetch_refs(session: Session, worktree: Worktree, plan: Plan) -> None:
    """Those that its scripts name, which an older record or a log does not have with the source."""
    clone, mirror = worktree.repository, worktree.mirror
    if not (clone and mirror and plan.refs):
        return
    for name, commit in plan.refs.items() - clone.commits_of([*plan.refs]).items():
        Fetcher(mirror, worktree.source, session.repository, session.reporter).obtain_ref(
            name, commit
        )
        lend_objects(mirror, clone)
        write_shallow(clone, clone.shallow() | mirror.shallow())
        clone.git("update-ref", REMOTES + name, commit)


def stored_snapshot(session: Session, checkout: Repository) -> tuple[Source, list[Path]]:
    """For a copy of the checkout, so that its ignored files stay out and it stays as it is."""
    snapshot, store = take_snapshot(checkout, session.secrets), session.store
    store.keep_changes(snapshot.packs)
    keep_tags(checkout, snapshot.source, store.changes)
    for warning in keep_unpushed(checkout, snapshot.source, store.commits):
        session.reporter.warning(warning)
    for each in snapshot.source.with_submodules():
        if paths := [change.path for change in each.changes if change.omitted]:
            session.reporter.warning(
                f"--here goes without your changes to {', '.join(paths)}: "
                "they are too big to record, unreadable, or hold a secret."
            )
    return snapshot.source, store.packs(snapshot.source, commits=())
