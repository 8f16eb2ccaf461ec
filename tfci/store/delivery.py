"""Copying a run's log and artifacts to the configured output folder, beside what is there."""

import itertools
import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from tfci.store.runs import LOG_FILE, RunFolder
from tfci.util import files

_OWN_FOLDERS = ("staging", "published", "dashboard")


def deliver(
    run: RunFolder,
    kept: Mapping[str, Path],
    folder: Path,
    last_line: str,
    tell: Callable[[str], None],
) -> None:
    files.make_ignored(folder)  # a step may have removed it
    with files.replacing(_cleared(folder, LOG_FILE, tell)) as draft:
        shutil.copy(run.log, draft)
        with draft.open("ab") as log:
            log.write(f"\n{last_line}\n".encode())
    for name, path in kept.items():
        if name in _OWN_FOLDERS and (folder / name).is_dir():
            tell(
                f"tfci keeps files of its own in {folder / name}, so that artifact stays at {path}."
            )
            continue
        with files.replacing(_cleared(folder, name, tell)) as draft:
            shutil.copy(path, draft)


def make_folder(folder: Path, tell: Callable[[str], None]) -> None:
    """An earlier run's artifact may be a file in its place, or in that of a folder above it."""
    if not (nearest := next(filter(os.path.lexists, (folder, *folder.parents)))).is_dir():
        _move_aside(nearest, tell)
    folder.mkdir(parents=True, exist_ok=True)


def _cleared(folder: Path, name: str, tell: Callable[[str], None]) -> Path:
    path = folder / name
    make_folder(path.parent, tell)
    if path.is_dir() and not path.is_symlink():
        _move_aside(path, tell)
    return path


def _move_aside(path: Path, tell: Callable[[str], None]) -> None:
    """It is not deleted, since the folder may have files of the user's own."""
    names = (path.with_name(f"{path.name}.old{number or ''}") for number in itertools.count())
    aside = path.rename(next(name for name in names if not os.path.lexists(name)))
    tell(f"{path} was in the way of this run's files, and is now {aside.name}.")
