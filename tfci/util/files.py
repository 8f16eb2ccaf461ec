"""File operations that stay safe when tfci is interrupted or runs twice at once."""

import fcntl
import functools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

DRAFT_PREFIX = ".tfci-"
Stamp = tuple[int, int, int]  # a file's mode, size and time of last writing


@contextmanager
def replacing(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yields a path to write. It becomes `path` in one move, and only if the block succeeds."""
    draft = _draft_beside(path)
    try:
        yield draft
        if overwrite:
            draft.replace(path)
        else:
            path.hardlink_to(draft)  # or FileExistsError
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def sha256(path: Path) -> str:
    import hashlib  # which loads OpenSSL

    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def status_if_any(path: Path | str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None


def stamp(path: Path) -> Stamp | None:
    status = status_if_any(path)
    return (status.st_mode, status.st_size, status.st_mtime_ns) if status else None


def lock(path: Path, *, shared: bool = False) -> BinaryIO:
    """Waits for a lock, which lasts until the file is closed or this process dies."""
    return _flock(path, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)


@functools.cache
def hold(path: Path) -> BinaryIO:
    """Tells `tfci clean` that what is at `path` is in use, from now until this process ends."""
    held = lock(use_of(path), shared=True)
    os.utime(held.fileno())
    return held


def use_of(path: Path) -> Path:
    """The lock that `hold` takes. Its time is that of the last use."""
    return path.with_suffix(".use")


def try_lock(path: Path) -> BinaryIO | None:
    try:
        return _flock(path, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return None


def _flock(path: Path, operation: int) -> BinaryIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    try:
        fcntl.flock(file, operation)
    except BaseException:
        file.close()
        raise
    return file


def remove(path: Path) -> None:
    """Removes a file, link or tree if it is there. Links are never followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    # Bazel and Go leave folders without write permission.
    path.chmod(0o700)
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(0o700)
    shutil.rmtree(path)


def remove_all_but(folder: Path, name: str) -> None:
    for entry in folder.iterdir():
        if entry.name != name:
            remove(entry)


def discard(path: Path) -> None:
    """Removes a tree so that a kill leaves no part of it under its name."""
    with suppress(FileNotFoundError):
        remove(path.rename(_draft_beside(path)))


def _draft_beside(path: Path) -> Path:
    return path.with_name(f"{DRAFT_PREFIX}{os.urandom(6).hex()}")


def make_empty(folder: Path) -> Path:
    remove(folder)
    folder.mkdir(parents=True)
    return folder


def make_ignored(folder: Path, mode: int = 0o777) -> Path:
    """Makes a folder that `git status` does not see."""
    folder.mkdir(mode, parents=True, exist_ok=True)
    path = folder / ".gitignore"
    with suppress(FileExistsError), path.open("xb", buffering=0) as ignore:
        try:
            ignore.write(b"*\n")
        except OSError:
            path.unlink()  # on a full disk, an empty one would stay for good
            raise
    return folder


def nearest_existing(path: Path) -> Path:
    return next(filter(os.path.exists, (path, *path.parents)))


def read_untrusted(path: Path, most: int) -> str:
    """The start of a file that a step may have replaced, as with a link or a pipe."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
            return "" if path.parent.is_symlink() else os.fsdecode(opened.read(most) or b"")
    except OSError:
        return ""


def text_if_any(path: Path) -> str:
    """For a project's own files, which are only searched."""
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
