"""A copy of a checkout as it is now, for scripts that edit their files and their repository."""

import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from tfci.source.git import Repository
from tfci.util import files


def refresh(copy: Path, top: Path, checkout: Repository | None, output: str) -> None:
    """Only what differs is written, so Bazel stays warm. The copy keeps its own `output` folder."""
    listed = {name for name in _names(top, checkout) if not f"{name}/".startswith(f"{output}/")}
    # Git still lists a folder's files after a link has taken its place.
    wanted = {name for name in listed if listed.isdisjoint(_parents(name))}
    folders = {parent for name in (*wanted, output) for parent in _parents(name)}
    copy.mkdir(parents=True, exist_ok=True)
    _prune(copy, "", {*wanted, output}, folders)
    for name in wanted:
        source, target = top / name, copy / name
        if _stamp(source) != _stamp(target):
            files.remove(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, target, follow_symlinks=False)
    if checkout:
        _borrow_history(copy, checkout)


def _parents(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


def _names(top: Path, checkout: Repository | None) -> Iterator[str]:
    if checkout is None:
        listed = [path.name for path in top.iterdir()]
    else:
        known = checkout.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        # Git ignores the rc files that ./configure writes, but Bazel must not.
        listed = [*known.split("\0")[:-1], *(path.name for path in top.glob("*bazelrc*"))]
    for name in listed:
        yield from _files_in(top, name.rstrip("/"))


def _files_in(top: Path, name: str) -> Iterator[str]:
    path = top / name
    if path.is_symlink() or path.is_file():
        yield name
    elif path.is_dir():  # such as a submodule
        for entry in path.iterdir():
            if entry.name != ".git":
                yield from _files_in(top, f"{name}/{entry.name}")


def _prune(folder: Path, prefix: str, kept: Collection[str], folders: Collection[str]) -> None:
    for entry in list(os.scandir(folder)):
        name = prefix + entry.name
        if name in folders and entry.is_dir(follow_symlinks=False):
            _prune(Path(entry), f"{name}/", kept, folders)
        elif name not in kept or name in folders:
            files.remove(Path(entry))


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return None
    return status.st_mode, status.st_size, status.st_mtime_ns


def _borrow_history(copy: Path, checkout: Repository) -> None:
    """A repository with the checkout's refs and index, which reads the checkout's objects."""
    own = Repository.create(copy, copy / ".git", checkout.git("hash-object", "--stdin").strip())
    (own.git_dir / "objects/info/alternates").write_bytes(bytes(checkout.common_dir / "objects"))
    refs = checkout.git("for-each-ref", "--format=%(objectname) %(refname)")
    (own.git_dir / "packed-refs").write_bytes(os.fsencode(refs))
    branch = checkout.git("symbolic-ref", "--quiet", "HEAD", check=False)
    head = f"ref: {branch}" if branch else checkout.git("rev-parse", "HEAD")
    (own.git_dir / "HEAD").write_bytes(os.fsencode(head))
    for path in (*checkout.git_dir.glob("*index*"), *checkout.common_dir.glob("shallow")):
        if path.is_file() and path.suffix != ".lock":
            shutil.copy2(path, own.git_dir)
