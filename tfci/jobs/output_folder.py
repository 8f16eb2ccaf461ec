"""The folder that a checkout's runs deliver their logs and artifacts to."""

import functools
from pathlib import Path

from tfci.config import settings
from tfci.config.compose import Config
from tfci.source.git import tracked_in
from tfci.util.errors import UsageError
from tfci.worktree import Worktree

_KEEP_A_FOLDER_IN_GIT = {".gitignore", ".gitkeep", ".keep"}


def output_folder(checkout: Worktree, config: Config | None = None) -> Path:
    """Raises UsageError if the folder is not free for that."""
    root, name = checkout.project.root, settings.OUTPUT_DIR.text(config.values if config else {})
    return _checked(root, name, checkout.may_track((root / name).resolve()))


@functools.cache  # each cell asks
def _checked(root: Path, name: str, may_be_tracked: bool) -> Path:
    folder = (root / name).resolve()
    hint = f"set {settings.OUTPUT_DIR.name} to a folder of its own, such as _build_output."
    if root.is_relative_to(folder) or folder.is_file():
        raise UsageError(
            f"'{name}' cannot be the output folder: it is a file, or it holds the project", hint
        )
    if ".git" in folder.parts[len(root.parts) if folder.is_relative_to(root) else 0 :]:
        raise UsageError(f"'{name}' cannot be the output folder: it is git's own", hint)
    names = tracked_in(folder) if may_be_tracked else ()
    if tracked := next((n for n in names if n not in _KEEP_A_FOLDER_IN_GIT), None):
        raise UsageError(
            f"'{name}' cannot be the output folder: git tracks {tracked} there, which tfci would "
            "hide from git and could overwrite",
            hint,
        )
    return folder
