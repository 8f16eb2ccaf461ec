"""Removing items, least recently used first, and never one that is in use."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct

from tfci.clean import inventory, worker_items
from tfci.clean.images import remove_assembled_images
from tfci.clean.inventory import Item
from tfci.clean.usage import Usage
from tfci.jobs.staging import staging_place
from tfci.sandbox.leftovers import end_everything
from tfci.sandbox.slots import Slot
from tfci.session import Session
from tfci.store.place import Place
from tfci.store.runs import Store, all_stores
from tfci.util import files
from tfci.util.errors import UsageError


class CleanOptions(Struct, frozen=True, kw_only=True):
    caches: bool
    records: bool
    all_checkouts: bool
    staging: str | None  # empty for the checkout's own
    max_size: int | None  # with neither bound, everything goes
    days: int | None
    dry_run: bool


class CleanReport(Struct, frozen=True, kw_only=True):
    removed: list[str]
    dry_run: bool
    in_use: list[str]
    size: int | None  # of what is left, if there was a bound


class Cleaner:
    def __init__(self, session: Session, options: CleanOptions) -> None:
        self._start = time.time()
        self._cache, self._max_size, self._dry_run = (
            session.cache,
            options.max_size,
            options.dry_run,
        )
        self._oldest = self._start - options.days * 86400 if options.days else None
        is_bounded = options.max_size is not None or options.days is not None
        stores = [] if session.is_a_worker else [session.store]
        stores = [*map(Store, sorted(all_stores().glob("*")))] if options.all_checkouts else stores
        has_tasks = options.records and (session.is_a_worker or options.all_checkouts)
        staging = None if options.staging is None else _staging_folder(session, options.staging)
        self._items = [
            *(
                each
                for s in stores
                if options.records
                for each in inventory.records(s, by_age=is_bounded)
            ),
            *(worker_items.results() if has_tasks else ()),
            *(worker_items.caches(session.cache) if options.caches or is_bounded else ()),
            *(inventory.staged(staging, session.cache) if staging else ()),
            *inventory.slots(session.cache),
            *(
                inventory.caches(session.cache, by_age=is_bounded)
                if options.caches or is_bounded
                else ()
            ),
        ]
        self.usage = Usage(self._items) if is_bounded else None
        self.in_use: list[Item] = []

    def remove(self) -> Iterator[str]:
        """Yields the name of each item as it goes."""
        usage, gone = self.usage, set[Path]()
        for item in sorted(
            self._items, key=lambda each: usage.last_used[each.path] if usage else 0
        ):
            if not self._is_due(item) or not gone.issuperset(item.needed_by):
                continue
            with ExitStack() as locks:
                if item.is_in_use or not all(self._take(lock, locks) for lock in item.locks):
                    self.in_use.append(item)
                    continue
                name = str(item)
                if not self._dry_run:
                    _remove(item)
            gone.add(item.path)
            if usage:
                usage.subtract(item)
            yield name
        self._cache.folder.mkdir(0o700, parents=True, exist_ok=True)
        # They are a few kilobytes, so a bound leaves them.
        if not usage and (ownership := files.try_lock(self._cache.in_use)):
            with ownership:
                yield from remove_assembled_images(self._cache, self._dry_run)

    def report(self, removed: list[str]) -> CleanReport:
        return CleanReport(
            removed=removed,
            dry_run=self._dry_run,
            in_use=[*map(str, self.in_use)],
            size=self.usage.total if self.usage else None,
        )

    def _is_due(self, item: Item) -> bool:
        if self.usage is None:
            return True
        is_old = self._oldest is not None and self.usage.last_used[item.path] < self._oldest
        return is_old or (self._max_size is not None and self.usage.total > self._max_size)

    def _take(self, path: Path, locks: ExitStack) -> bool:
        """False also if it was used after the inventory, which is then out of date."""
        existed = path.exists()
        if (lock := files.try_lock(path)) is None:
            return False
        locks.enter_context(lock)
        if not existed:
            os.utime(path, (0, 0))  # making it was no use
        return path.stat().st_mtime <= self._start


def _remove(item: Item) -> None:
    if item.is_slot:
        end_everything(Slot(item.path))
    files.discard(item.path)
    for marker in (lock for lock in item.locks if lock.name == item.path.name):
        marker.unlink(missing_ok=True)  # that of a run which was killed


def _staging_folder(session: Session, given: str) -> Path:
    if given:
        place = Place.at(given, Path.cwd(), "--staging")
    else:
        place, _ = staging_place(session, session.compose(session.checkout, None), None)
    if place.local is None:
        raise UsageError(
            f"--staging: {place} is in a bucket, and tfci removes only from folders",
            "give the bucket a lifecycle rule that expires old objects.",
        )
    if given and not place.local.is_dir():
        raise UsageError(
            f"--staging: {place} is not a folder",
            "give the folder that `tfci run` or `tfci matrix` got as --staging.",
        )
    return place.local
