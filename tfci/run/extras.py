"""What a run's steps can read beside its inputs."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from tfci.config import settings
from tfci.model.outcome import failure_messages
from tfci.model.record import Extras, Record
from tfci.model.reporter import Reporter
from tfci.sandbox.base import SYSTEM_PATH
from tfci.sandbox.kinds import uses_image
from tfci.sandbox.slots import Slot
from tfci.worktree import Worktree

MAX_NAMES = 100
_WRITTEN_BY_TFCI = (".gitconfig", ".bazelrc")


def extras_in_checkout(worktree: Worktree, values: Mapping[str, str]) -> Extras:
    if (snapshot := worktree.snapshot) is None:
        return Extras()
    output = worktree.project.root / settings.OUTPUT_DIR.text(values)

    def names(paths: Iterable[Path]) -> tuple[str, ...]:
        found = [path.relative_to(worktree.top) for path in paths if path != output]
        found.sort(key=lambda it: (it.name == "__pycache__", len(it.parts), it))
        return tuple(map(str, found[:MAX_NAMES]))

    if worktree.copy:  # it has neither ignored files nor empty folders
        return Extras(filtered=names(snapshot.extras.filtered))
    return Extras(
        ignored=names(snapshot.extras.ignored),
        empty_folders=names(snapshot.extras.empty_folders),
        filtered=names(snapshot.extras.filtered),
    )


def left_in_home(slot: Slot) -> tuple[str, ...]:
    # tfci makes links to what is mounted.
    left = (path for path in slot.home.iterdir() if path.name not in _WRITTEN_BY_TFCI)
    return tuple(sorted(path.name for path in left if not path.is_symlink())[:MAX_NAMES])


def tell_of_lent_programs(record: Record, reporter: Reporter) -> None:
    """Why a job that failed in a container may well pass on the host."""
    from tfci.logs.missing_programs import missing_programs

    for name in (
        missing_programs(failure_messages(record)) if uses_image(record.sandbox.kind) else ()
    ):
        if path := shutil.which(name, path=SYSTEM_PATH):
            reporter.notice(
                f"{name} was not found in the container. On the host, steps can borrow this "
                f"machine's {path}. If the job needs it, add it to the job's tools or its image."
            )
