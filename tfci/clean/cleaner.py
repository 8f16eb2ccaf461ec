"""Removing items, least recently used first, and never one that is in use."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from tfci.clean.inventory import Item
from tfci.clean.usage import Usage
from tfci.sandbox.leftovers import end_everything
from tfci.sandbox.slots import Slot
from tfci.util import files


class Cleaner:
    def __init__(
        self, items: Iterable[Item], max_size: int | None, days: int | None, *, dry_run: bool
    ) -> None:
        """With neither bound, everything goes."""
        self._start = time.time()
        self._items = list(items)
        self._max_size = max_size
        self._oldest = self._start - days * 86400 if days else None
        self._dry_run = dry_run
        self.usage = None if max_size is None and days is None else Usage(self._items)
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
                if not all(self._take(lock, locks) for lock in item.locks):
                    self.in_use.append(item)
                    continue
                name = str(item)
                if not self._dry_run:
                    _remove(item)
            gone.add(item.path)
            if usage:
                usage.subtract(item)
            yield name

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
