"""Where a run's steps get their files: in the checkout itself, or in a copy."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from tfci.config import settings
from tfci.model import phrases
from tfci.model.plan import Plan
from tfci.model.record import Drift, Extras
from tfci.registry import INTEGRATIONS
from tfci.run.extras import extras_in_checkout
from tfci.session import Session
from tfci.source.drift import drift_since
from tfci.util.errors import InfrastructureError
from tfci.util.fingerprint import fingerprint
from tfci.worktree import Worktree

_TRIES = 3


@contextmanager
def placed(plan: Plan, session: Session, worktree: Worktree) -> Iterator[Worktree]:
    edits_files = any(each.edits_files(plan) for each in INTEGRATIONS)
    extras = extras_in_checkout(worktree, plan.variables) if plan.fresh else Extras()
    left = (*extras.ignored, *extras.empty_folders)
    if worktree.is_private or not (edits_files or worktree.frozen or left):
        yield worktree
        return
    from tfci.source import working_copy
    from tfci.source.clone import free_clone

    if left:
        session.reporter.notice(
            f"--fresh runs in a copy of the checkout, without {phrases.first_few(left)}."
        )

    # Scripts that edit their files keep caches in their output folder.
    output = _output_within(worktree, session.secrets.refill_all(plan.variables))
    with free_clone(session.cache, f"copy-{fingerprint(worktree.top)}") as folder:
        with session.reporter.progress("Updating the working copy"):
            if worktree.frozen:
                working_copy.mirror(folder, worktree.frozen, [output] * edits_files)
            else:
                top, keep = worktree.top, not plan.fresh
                working_copy.refresh(folder, top, worktree.repository, output, keep=keep)
        yield worktree.but(copy=folder)


@contextmanager
def frozen(
    take_snapshot: Callable[[], Worktree], session: Session, values: Mapping[str, str]
) -> Iterator[Worktree]:
    """The checkout with a copy that is exactly its snapshot, and that stays so."""
    from tfci.source import working_copy
    from tfci.source.clone import free_clone

    checkout = session.checkout
    output = _output_within(checkout, values)
    with (
        session.cache.use(),
        free_clone(session.cache, f"snapshot-{fingerprint(checkout.top)}") as folder,
    ):
        with session.reporter.progress("Copying the checkout"):
            for tries_left in reversed(range(_TRIES)):
                worktree = take_snapshot()
                working_copy.refresh(folder, checkout.top, checkout.repository, output, keep=False)
                if (drift := drift_of(worktree)) is None:
                    break
                if not tries_left:
                    raise InfrastructureError(
                        f"the checkout keeps changing as it is copied: {phrases.drift(drift)}",
                        "stop what writes there, or list those files in .gitignore.",
                    )
        yield worktree.but(frozen=folder)


def drift_of(worktree: Worktree) -> Drift | None:
    if worktree.is_private or worktree.frozen or worktree.snapshot is None:
        return None
    return drift_since(worktree.snapshot, worktree.repository)


def _output_within(worktree: Worktree, values: Mapping[str, str]) -> str:
    return os.path.relpath(worktree.project.root / settings.OUTPUT_DIR.text(values), worktree.top)
