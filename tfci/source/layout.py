"""Finding how a checkout's files differ from a plain checkout of their tree."""

import os
import stat
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.git_state import Layout
from tfci.source.git import Repository
from tfci.util import files

MAX_EXCEPTIONS = 10_000


class Scan(Struct):
    """What is in the folders that hold a repository's files, by paths within it."""

    files: dict[str, os.stat_result] = {}  # the plain ones that git knows of
    folders: dict[str, int] = {}  # their modes
    ignored: list[str] = []
    empty_folders: list[str] = []


def scan(top: Path, known: Collection[str]) -> Scan:
    """`known` are the tracked paths, and the untracked ones that git reports."""
    found, folders = Scan(), {""}
    for folder in {name.rpartition("/")[0] for name in known}:
        while folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    waiting = [""]
    found.folders["."] = top.stat().st_mode
    while waiting:
        prefix = waiting.pop()
        try:
            for entry in list(os.scandir(f"{top}/{prefix}")):
                name = prefix + entry.name
                if name in known and entry.is_file(follow_symlinks=False):
                    found.files[name] = entry.stat(follow_symlinks=False)
                elif name in folders and entry.is_dir(follow_symlinks=False):
                    found.folders[name] = entry.stat(follow_symlinks=False).st_mode
                    waiting.append(f"{name}/")
                elif name not in known and entry.name != ".git" and not _leads_to_a_slot(entry):
                    (found.empty_folders if _is_empty(entry) else found.ignored).append(name)
        except (FileNotFoundError, PermissionError):  # a step of another run may be at work
            continue
    return found


def _leads_to_a_slot(entry: "os.DirEntry[str]") -> bool:
    """As Bazel's links do, which each build makes again."""
    return entry.is_symlink() and "/tfci/slots/" in str(Path(entry).readlink())


def _is_empty(entry: "os.DirEntry[str]") -> bool:
    return entry.is_dir(follow_symlinks=False) and not any(it[2] for it in os.walk(entry))


def with_modes(layout: Layout, found: Scan, executable: Collection[str] | None) -> Layout:
    """`executable` is given if the tree does not follow the files in that."""
    usual = Counter(each.st_mode & 0o666 for each in found.files.values()).most_common(1)
    mode = usual[0][0] | 0o600 if usual else 0o644
    umask = 0o777 & ~(mode | (mode & 0o444) >> 2)
    plain, open_ = 0o666 & ~umask, 0o777 & ~umask

    def exceptions() -> Iterator[tuple[str, int]]:
        for name, status in found.files.items():
            runs = status.st_mode & stat.S_IXUSR if executable is None else name in executable
            if status.st_mode & 0o777 != (open_ if runs else plain):
                yield name, status.st_mode & 0o777
        for name, its_mode in found.folders.items():
            if its_mode & 0o3777 != open_:
                yield name, its_mode & 0o3777

    return replace(layout, umask=umask, modes=tuple(sorted(exceptions())))


def with_sparseness(
    layout: Layout, repository: Repository, settings: Mapping[str, str], skipped: Collection[str]
) -> Layout:
    """`skipped` are the files that are missing, and that git was told not to miss."""
    if not skipped:
        return layout
    patterns = files.text_if_any(repository.git_dir / "info/sparse-checkout").splitlines()
    if patterns and is_true(settings.get("core.sparsecheckout")):
        cone = is_true(settings.get("core.sparsecheckoutcone"))
        return replace(layout, sparse=tuple(patterns), cone=cone)
    return replace(layout, absent=tuple(sorted(skipped)))


def is_true(setting: str | None) -> bool:
    return (setting or "").lower() in ("true", "yes", "on", "1")


def cut_to(layout: Layout, most: int) -> Layout:
    """Without each list of exceptions that is longer."""
    lists = ("modes", "line_ends", "verbatim", "lfs_exceptions", "lfs_data", "absent", "sparse")
    long = [name for name in lists if len(getattr(layout, name) or ()) > most]
    emptied = {name: getattr(Layout(), name) for name in long}
    return replace(layout, **emptied, is_partial=True) if long else layout
