"""Finding the files that may hold runs in a bucket, and downloading them."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from tfci.dashboard.found import WHAT_A_SOURCE_IS, Found, is_searched, may_hold_runs
from tfci.model.paths import stays_within
from tfci.store.place import NoAccess, Place
from tfci.store.runs import RECORD_FILE
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint

_PARALLEL_DOWNLOADS = 8


def in_bucket(top: Place) -> list[Found]:
    try:
        versions = top.versions()
    except NoAccess:
        top = replace(top, anonymous=True)  # a public bucket needs no account
        versions = top.versions()
    if not versions:
        raise UsageError(f"there is nothing at {top}", WHAT_A_SOURCE_IS)
    if list(versions) == [""]:
        parent, _, name = top.address.rpartition("/")
        return [Found(replace(top, address=parent), name, versions[""], is_named=True)]
    return list(_Tree(top, versions).search(""))


class _Tree:
    """A bucket's flat listing as folders, whose paths end in a slash."""

    def __init__(self, top: Place, versions: dict[str, str]) -> None:
        self._top = top
        self._versions = versions
        self._folders: dict[str, set[str]] = {"": set()}
        for path in (each for each in versions if stays_within(each) and not each.endswith("/")):
            folder = ""
            for name in path.split("/"):
                self._folders.setdefault(folder, set()).add(name)
                folder += f"{name}/"

    def search(self, folder: str) -> Iterator[Found]:
        names = self._folders[folder]
        for name in sorted(names):
            path = folder + name
            if f"{path}/" in self._folders:
                yield from self.search(f"{path}/") if is_searched(name, names) else ()
            elif name == RECORD_FILE:
                yield self._run_in(folder)
            elif may_hold_runs(name):
                yield Found(self._top, path, self._versions[path])

    def _run_in(self, folder: str) -> Found:
        own = [each for each in self._below(folder) if not each.startswith(f"{folder}artifacts/")]
        version = fingerprint([self._versions[each] for each in own])
        if store := re.fullmatch(r"(.*/|)runs/[^/]+/", folder):
            own += [*self._below(f"{store[1]}commits/"), *self._below(f"{store[1]}changes/")]
        return Found(self._top, folder + RECORD_FILE, version, tuple(own))

    def _below(self, folder: str) -> Iterator[str]:
        for path in (folder + name for name in sorted(self._folders.get(folder, ()))):
            yield from self._below(f"{path}/") if f"{path}/" in self._folders else [path]


def at_hand(batch: Sequence[Found], scratch: Path) -> list[Path]:
    """Each file where it is, or else as a copy in `scratch` with its companions around it."""

    def path_of(top: Place, name: str) -> Path:
        return (top.local or scratch / fingerprint(top.address)) / name

    def download(top: Place, name: str) -> None:
        if copy := (top / name).fetch(scratch):
            path_of(top, name).parent.mkdir(parents=True, exist_ok=True)
            copy.rename(path_of(top, name))

    remote = {(f.top, name) for f in batch if not f.top.local for name in (f.name, *f.companions)}
    with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as threads:
        list(threads.map(lambda each: download(*each), remote))
    return [path_of(each.top, each.name) for each in batch]
