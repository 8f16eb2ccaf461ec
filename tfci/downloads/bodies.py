"""The files that hold the bodies of answers, each named by its hash."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec import Struct

from tfci.model.downloads import PRIVATE, Answer, carried
from tfci.util import files

_IN_MEMORY_BYTES = 1 << 20


class Draft:
    """A body on its way. It has no name, so a kill leaves nothing that may hold a login."""

    def __init__(self, folder: Path) -> None:
        self.file: IO[bytes] = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115
        self.size = 0
        self._digest = hashlib.sha256()

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    def write(self, chunk: bytes) -> None:
        self.file.write(chunk)
        self._digest.update(chunk)
        self.size += len(chunk)

    def read(self, size: int = -1) -> bytes:
        self.file.seek(0)
        return self.file.read(size)

    def close(self) -> None:
        self.file.close()


def find(answer: Answer, folders: Iterable[Path]) -> Path | None:
    """Only a file that really has the answer's hash."""
    for path in (folder / answer.sha256 for folder in folders if answer.sha256):
        with suppress(OSError):
            if path.stat().st_size == answer.size and files.sha256(path) == answer.sha256:
                return path
    return None


class Bodies(Struct, frozen=True):
    cache: Path  # all runs share it, so nothing that needed a login goes there
    own: Path  # the run's
    given: Sequence[Path]  # those of the runs that it repeats

    def find(self, answer: Answer) -> Path | None:
        if answer.sha256 and not answer.size:
            return Path(os.devnull)
        path = find(answer, [self._folder_for(answer), *self.given, self.cache])
        if path:
            with suppress(OSError):
                os.utime(_link(path, self._folder_for(answer)))  # for `tfci clean`
        return path

    def draft(self) -> Draft:
        self.cache.mkdir(parents=True, exist_ok=True)
        return Draft(self.cache)

    def keep(self, draft: Draft, answer: Answer) -> None:
        if self.find(answer):
            return
        folder = self._folder_for(answer)
        folder.mkdir(parents=True, exist_ok=True)
        draft.file.seek(0)
        with files.replacing(folder / draft.sha256) as path, path.open("wb") as file:
            shutil.copyfileobj(draft.file, file, _IN_MEMORY_BYTES)

    def read(self, answer: Answer) -> bytes:
        path = self.find(answer)
        return path.read_bytes() if path else b""

    def carry(self, answers: Sequence[Answer]) -> None:
        """Gives the run its own copy of those that can change."""
        for path in self._in_the_cache(carried(answers)):
            _link(path, self.own)

    def _in_the_cache(self, answers: Iterable[Answer]) -> Iterator[Path]:
        paths = (self.cache / str(each.sha256) for each in answers if not each.private)
        return filter(Path.exists, paths)

    def _folder_for(self, answer: Answer) -> Path:
        return self.own / PRIVATE if answer.private else self.cache


def _link(path: Path, folder: Path) -> Path:
    target = folder / path.name
    if not target.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with files.replacing(target) as draft:
            try:
                draft.hardlink_to(path)
            except OSError:  # on another file system
                shutil.copyfile(path, draft)
    return target
