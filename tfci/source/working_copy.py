"""Copies of a checkout, for steps that must not share their files or their repository."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from tfci.model.git_state import SYMBOLIC
from tfci.source.git import Repository
from tfci.source.status import own_settings
from tfci.source.write_refs import add_settings, write_refs
from tfci.util import files


def refresh(copy: Path, top: Path, checkout: Repository | None, output: str, *, keep: bool) -> None:
    """It leaves out what git ignores, and the `output` folder. With `keep`, it keeps its own."""
    repositories: list[Repository] = []
    listed = _listed(top, "", checkout, repositories) if checkout else _files_in(top, ".")
    names = {name for name in listed if not f"{name}/".startswith(f"{output}/")}
    _copy(copy, top, names, [output] * keep)
    for each in repositories:
        _borrow_history(copy / each.top.relative_to(top), each)


def mirror(copy: Path, original: Path, kept: Collection[str]) -> None:
    """Of another such copy, with its repositories."""
    _copy(copy, original, {*_files_in(original, ".")}, kept)
    for git_dir in original.rglob(".git"):
        shutil.copytree(git_dir, copy / git_dir.relative_to(original))


def _copy(copy: Path, top: Path, listed: set[str], kept: Collection[str]) -> None:
    """Only what differs is written, so that Bazel stays warm."""
    # Git still lists a folder's files after a link has taken its place.
    wanted = {name for name in listed if listed.isdisjoint(_parents(name))}
    folders = {parent for name in (*wanted, *kept) for parent in _parents(name)}
    copy.mkdir(parents=True, exist_ok=True)
    _prune(copy, "", {*wanted, *kept}, folders)
    marker = copy.with_suffix(".copied")
    last_time = marker.stat().st_mtime_ns if marker.exists() else 0
    for name in wanted:
        source, target = top / name, copy / name
        if source.is_dir() and not source.is_symlink():
            files.make_empty(target)
        elif not _is_current(target, source, last_time):
            files.remove(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # it has just been removed
                shutil.copy2(source, target, follow_symlinks=False)
    for name in (".", *{parent for each in wanted for parent in _parents(each)}):
        with suppress(FileNotFoundError):
            (copy / name).chmod((top / name).stat().st_mode | 0o700)
    marker.touch()


def _is_current(target: Path, source: Path, last_time: int) -> bool:
    """An edit can keep a file's size and date, but not the time of its last change."""
    ours, theirs = files.status_if_any(target), files.status_if_any(source)
    is_untouched = ours and theirs and theirs.st_ctime_ns < ours.st_ctime_ns <= last_time
    return bool(is_untouched) and files.stamp(target) == files.stamp(source)


def _parents(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


def _listed(top: Path, prefix: str, checkout: Repository, found: list[Repository]) -> Iterator[str]:
    """The files of a repository and of those within it, which it adds to `found`."""
    found.append(checkout)
    known = checkout.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = [each.rstrip("/") for each in known.split("\0")[:-1]]
    # Git ignores the rc files that ./configure writes, but Bazel must not.
    names += [path.name for path in checkout.top.glob("*bazelrc*")]
    for name in (prefix + each for each in dict.fromkeys(names)):
        path = top / name
        if path.is_symlink() or path.is_file():
            yield name
        elif path.is_dir():
            if nested := checkout.nested_at(path):
                yield from _listed(top, f"{name}/", nested, found)
            else:
                yield from _files_in(top, name)


def _files_in(top: Path, name: str) -> Iterator[str]:
    """With empty folders, which is what a submodule is until it is checked out."""
    entries = [each for each in os.scandir(top / name) if each.name != ".git"]
    if not entries and name != ".":
        yield name
    for entry in entries:
        inner = f"{name}/{entry.name}".removeprefix("./")
        if entry.is_symlink() or entry.is_file():
            yield inner
        elif entry.is_dir():
            yield from _files_in(top, inner)


def _prune(folder: Path, prefix: str, kept: Collection[str], folders: Collection[str]) -> None:
    folder.chmod(0o755)  # a step may have closed it
    for entry in list(os.scandir(folder)):
        name = prefix + entry.name
        if name in folders and entry.is_dir(follow_symlinks=False):
            _prune(Path(entry), f"{name}/", kept, folders)
        elif name not in kept or name in folders:
            files.remove(Path(entry))


def _borrow_history(copy: Path, checkout: Repository) -> None:
    """A repository with the checkout's refs and index, which reads the checkout's objects."""
    own = Repository.create(copy, copy / ".git", checkout.git("hash-object", "--stdin").strip())
    (own.git_dir / "objects/info/alternates").write_bytes(bytes(checkout.common_dir / "objects"))
    listed = checkout.git("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
    rows = (line.split(" ") for line in listed.split("\n") if line)
    refs = {name: SYMBOLIC + target if target else it for name, it, target in rows}
    write_refs(own, refs, checkout.shallow())
    branch = checkout.git("symbolic-ref", "--quiet", "HEAD", check=False)
    head = f"ref: {branch}" if branch else checkout.git("rev-parse", "HEAD")
    (own.git_dir / "HEAD").write_bytes(os.fsencode(head))
    add_settings(own, own_settings(checkout))
    for path in checkout.git_dir.glob("*index*"):
        if path.is_file() and path.suffix != ".lock":
            shutil.copy2(path, own.git_dir)
