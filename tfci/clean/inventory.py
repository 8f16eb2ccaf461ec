"""The things that can be removed, each on its own."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from tfci.jobs.staging import NO_COMMIT, is_staged_commit
from tfci.model.plan import GIT_OBJECT_ID
from tfci.sandbox.slots import read_state, slot_folders
from tfci.store.records import read_record
from tfci.store.runs import RunFolder, Store
from tfci.util import files
from tfci.util.errors import UsageError
from tfci.util.folders import Cache


class Item(Struct, frozen=True, kw_only=True):
    path: Path
    locks: tuple[Path, ...]  # whoever uses it has one of these
    needed_by: tuple[Path, ...] = ()  # other items, which have to go first
    is_slot: bool = False
    is_in_use: bool = False  # by something that has no lock, such as a job in a queue

    def __str__(self) -> str:
        kind = "container" if self.is_slot and read_state(self.path).engine else "host"
        return f"{kind} sandbox {self.path}" if self.is_slot else str(self.path)


def slots(cache: Cache) -> Iterator[Item]:
    for folder in slot_folders(cache):
        yield Item(path=folder, locks=(folder.with_suffix(".lock"),), is_slot=True)
    yield from (Item(path=path, locks=()) for path in half_removed(cache.slots))


def caches(cache: Cache, *, by_age: bool) -> Iterator[Item]:
    for path in folders_in(cache.clones):
        yield Item(path=path, locks=(path.with_suffix(".lock"),))
    held = [*folders_in(cache.toolchains), *folders_in(cache.dashboards), cache.bundles]
    yield from (Item(path=path, locks=(files.use_of(path),)) for path in held if path.exists())
    shared = [cache.packages, cache.repodata, cache.images, *folders_in(cache.foreign_builds)]
    for path in folders_in(cache.builds):
        shared += folders_in(path) if path.name == "disk" else [path]
    shared += sorted(cache.downloads.glob("*")) if by_age else [cache.downloads]
    shared += half_removed(cache.folder)
    yield from (Item(path=path, locks=(cache.in_use,)) for path in shared if path.exists())


def records(store: Store, *, by_age: bool) -> Iterator[Item]:
    """Only `by_age` is it worth finding out which packs each record needs."""
    reading, writing = files.use_of(store.runs_folder), files.use_of(store.changes)
    runs = tuple(folders_in(store.runs_folder))
    for path in runs:
        marker = store.running / path.name
        yield Item(path=path, locks=(reading, marker) if marker.exists() else (reading,))
    users: dict[str | None, list[Path]] = _users_of_changes(runs) if by_age else {None: [*runs]}
    for pack in sorted(store.changes.glob("*")):
        needed_by = (*users.get(pack.name, ()), *users.get(None, ()))
        yield Item(path=pack, locks=(reading, writing), needed_by=needed_by)
    # A pack of commits builds on the earlier ones.
    for path in filter(Path.exists, (store.commits, store.searches, store.why_reports)):
        yield Item(path=path, locks=(reading, writing), needed_by=runs)
    yield from (Item(path=path, locks=()) for path in half_removed(store.folder))


def staged(folder: Path, cache: Cache) -> Iterator[Item]:
    """A commit's runs go together, since a part of them would be a wrong newest run."""
    for path in folders_in(folder):
        is_commit = re.fullmatch(f"{GIT_OBJECT_ID}|{NO_COMMIT}", path.name)
        if is_commit and not path.is_symlink() and is_staged_commit(path):
            yield Item(path=path, locks=(files.use_of(cache.staged / path.name),))
    yield from (Item(path=path, locks=()) for path in half_removed(folder))


def _users_of_changes(runs: tuple[Path, ...]) -> dict[str | None, list[Path]]:
    """By the pack's name. Those under None may need any."""
    users: dict[str | None, list[Path]] = {}
    for path in runs:
        try:
            sources = read_record(RunFolder(path).record_file).source.with_submodules()
        except (OSError, UsageError):
            users.setdefault(None, []).append(path)
        else:
            for name in {name for source in sources for name in source.pack_names}:
                users.setdefault(name, []).append(path)
    return users


def folders_in(folder: Path) -> list[Path]:
    return sorted(filter(os.path.isdir, folder.glob("*")))


def half_removed(folder: Path) -> list[Path]:
    return sorted(filter(os.path.isdir, folder.glob(f"{files.DRAFT_PREFIX}*")))
