"""What a run's folder and its sandbox get before a step or a shell starts."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tfci.model.plan import NeededArtifact, Plan
from tfci.registry import INTEGRATIONS
from tfci.sandbox import home_links
from tfci.sandbox.base import Sandbox
from tfci.sandbox.kinds import uses_image
from tfci.session import Session
from tfci.source.unpushed import keep_tags, keep_unpushed
from tfci.store.recorder import Recorder
from tfci.util import files
from tfci.util.errors import UsageError
from tfci.worktree import Worktree


@contextmanager
def prepare_sandbox(
    sandbox: Sandbox, plan: Plan, session: Session, worktree: Worktree, repro_line: str | None
) -> Iterator[None]:
    with ExitStack() as stack:
        for integration in INTEGRATIONS:
            stack.enter_context(integration.prepare(plan, sandbox, session, repro_line))
        copy_inputs(plan.inputs, worktree.needed, sandbox.slot.inputs)
        words = sandbox.request.docker_args if uses_image(sandbox.facts.kind) else ()
        with home_links.linked(sandbox.slot.home, words, in_docker=True):
            yield


def keep_inputs(run: Recorder, worktree: Worktree, session: Session) -> None:
    """What a replay needs beside the record, and no remote has."""
    store, is_own = session.store, not run.record.is_foreign and not session.is_a_worker
    if worktree.snapshot and worktree.repository and is_own:
        store.keep_changes(worktree.snapshot.packs)
        keep_tags(worktree.repository, worktree.source, store.changes)
    if worktree.snapshot and worktree.repository and not worktree.is_private:
        for warning in keep_unpushed(worktree.repository, worktree.source, store.commits):
            run.warn(warning)
    if worktree.foreign_pack:
        # Not among the store's own packs, whose names later runs rely on.
        shutil.copyfile(worktree.foreign_pack, run.folder.source_pack)
    copy_inputs(run.record.inputs, worktree.needed, run.folder.inputs)


def copy_inputs(
    inputs: Sequence[NeededArtifact], sources: Mapping[NeededArtifact, Path], folder: Path
) -> None:
    for each in inputs:
        copy = folder / each.path
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(sources[each], copy)
        # Buckets and zip files lose modes, so one mode is the only way to be equal everywhere.
        copy.chmod(0o755)
        if (found := files.sha256(copy)) != each.sha256:
            raise UsageError(
                f"{each.name} has sha256:{found}, but run {each.run} made sha256:{each.sha256}",
                f"the file has changed since; run '{each.job}' again.",
            )
