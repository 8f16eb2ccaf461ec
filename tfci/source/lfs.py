"""Finding the data of LFS files: in the run's packs, in the user's checkout, or on a remote."""

import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from tfci.model.git_state import Layout
from tfci.source.fetch import Fetcher
from tfci.source.git import Repository
from tfci.source.packs import MIRRORS
from tfci.source.received import Received
from tfci.util import files

_POINTER = re.compile(rb"version https://git-lfs\.\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n")


class LfsObjects(Struct, frozen=True):
    mirror: Repository  # which keeps them, as git-lfs would
    clone: Repository
    checkout: Repository | None
    fetcher: Fetcher
    head: str | None
    received: Received | None = None

    def data_of(self, blobs: Mapping[str, str], layout: Layout) -> dict[str, Path | None]:
        """For each file whose blob is a pointer. None if it cannot be had."""
        hashes = _hashes(self.mirror, blobs.values())
        kept = {each.stored: each.actual for each in layout.lfs_data}
        for blob, digest in hashes.items():
            if not _path(self.mirror, digest).exists():
                self._take(digest, kept.get(blob))
        for place in self.fetcher.own_project if self.head else ():
            if not all(_path(self.mirror, each).exists() for each in hashes.values()):
                self.fetcher.fetch_lfs(place, self.clone, str(self.head))
        paths = {n: _path(self.mirror, hashes[blob]) for n, blob in blobs.items() if blob in hashes}
        return {name: path if path.exists() else None for name, path in paths.items()}

    def _take(self, digest: str, blob: str | None) -> None:
        destination = _path(self.mirror, digest)
        destination.parent.mkdir(parents=True, exist_ok=True)
        draft = destination.with_suffix(".draft")
        if blob and (data := self.mirror.blobs([blob])):
            draft.write_bytes(data[blob])
        elif self.received and self.received.file(digest).is_file():
            shutil.copyfile(self.received.file(digest), draft)
        elif self.checkout and _path(self.checkout, digest).is_file():
            shutil.copyfile(_path(self.checkout, digest), draft)
        if draft.exists() and files.sha256(draft) == digest:
            draft.replace(destination)
        draft.unlink(missing_ok=True)


def data_in(repository: Repository, top: Repository) -> dict[str, Path]:
    """What is at hand of its LFS files, by their hashes. `top` has a private clone's mirrors."""
    listed = repository.git("ls-files", "-z", "--stage", "--", ":(attr:filter=lfs)")
    hashes = _hashes(repository, (each.split()[1] for each in listed.split("\0")[:-1]))
    mirrors = top.common_dir.glob(f"{MIRRORS}/*/.git")
    places = [repository, *(Repository(each.parent, each, each) for each in mirrors)]
    paths = (_path(each, digest) for digest in hashes.values() for each in places)
    return {path.name: path for path in paths if path.is_file()}


def _hashes(repository: Repository, blobs: Iterable[str]) -> dict[str, str]:
    """By each blob that is a pointer."""
    texts = repository.blobs(blobs)
    return {b: found[1].decode() for b, text in texts.items() if (found := _POINTER.match(text))}


def _path(repository: Repository, digest: str) -> Path:
    return repository.common_dir / "lfs/objects" / digest[:2] / digest[2:4] / digest
