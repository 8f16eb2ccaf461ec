"""What a user's machine has sent to this worker of one project: git objects, and other files."""

import shutil
from pathlib import Path
from typing import IO

from msgspec import Struct

from tfci.source.git import Repository
from tfci.util import files
from tfci.util.errors import InfrastructureError

_RECENT_SOURCES = 3


class Received(Struct, frozen=True):
    folder: Path

    @property
    def repository(self) -> Repository:
        return Repository(self.folder, self.folder / ".git", self.folder / ".git")

    @property
    def files(self) -> Path:
        return self.folder / "files"

    def file(self, sha256: str) -> Path:
        return self.files / sha256

    def keep(self, sha256: str, file: IO[bytes]) -> None:
        self.files.mkdir(exist_ok=True)
        with files.replacing(self.file(sha256)) as draft:
            with draft.open("wb") as copy:
                shutil.copyfileobj(file, copy)
            if files.sha256(draft) != sha256:
                raise InfrastructureError(
                    f"the file with sha256:{sha256} has changed on its way", "run this again."
                )

    def lend_to(self, borrower: Repository) -> None:
        """By its whole path, since a container may see the borrower at another."""
        objects = self.repository.git_dir / "objects"
        (borrower.git_dir / "objects/info/alternates").write_bytes(bytes(objects))

    def has_source(self, name: str) -> bool:
        return (self.folder / "sources" / name).exists()

    def tips(self) -> list[str]:
        """What the sender said of the last few sources, which tells it what not to send again."""
        sources = sorted(self.folder.glob("sources/[!.]*"), key=lambda it: it.stat().st_mtime_ns)
        texts = (each.read_text(encoding="utf-8") for each in sources[-_RECENT_SOURCES:])
        return sorted({line for text in texts for line in text.splitlines()})

    def note_source(self, name: str, tips: list[str]) -> None:
        (self.folder / "sources").mkdir(exist_ok=True)
        files.write_atomically(self.folder / "sources" / name, "\n".join(tips))

    def missing_objects(self, ids: list[str]) -> list[str]:
        listed = "".join(f"{each}\n" for each in ids)
        answers = self.repository.git("cat-file", "--batch-check=", stdin=listed).splitlines()
        return [each.removesuffix(" missing") for each in answers if each]
