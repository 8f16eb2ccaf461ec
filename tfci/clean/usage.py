"""How much space some items take, and when each was last used."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR

from tfci.clean.inventory import Item
from tfci.sandbox.docker import engine
from tfci.sandbox.slots import read_state
from tfci.util import files
from tfci.util.errors import InfrastructureError

_BLOCK_BYTES = 512


class Usage:
    def __init__(self, items: Sequence[Item]) -> None:
        self.last_used: dict[Path, float] = {}
        self._own: Counter[Path] = Counter()
        # Toolchains and downloads are hard links to the same files, which count once.
        self._linked: dict[Path, dict[tuple[int, int], int]] = {}
        self._owners: Counter[tuple[int, int]] = Counter()
        for item in items:
            self._measure(item)
        sizes = {inode: size for each in self._linked.values() for inode, size in each.items()}
        self.total = self._own.total() + sum(sizes.values())

    def _measure(self, item: Item) -> None:
        linked = self._linked[item.path] = {}
        now, times, is_file = time.time(), [0.0], item.path.is_file()
        with suppress(OSError):
            times.append(files.use_of(item.path).stat().st_mtime)
        for status in _statuses(str(item.path)):
            # Bazel dates files years ahead, so they count only if they are items themselves.
            if (is_file or S_ISDIR(status.st_mode)) and status.st_mtime <= now:
                times.append(status.st_mtime)
            if status.st_nlink > 1 and not S_ISDIR(status.st_mode):
                linked[status.st_dev, status.st_ino] = status.st_blocks * _BLOCK_BYTES
            else:
                self._own[item.path] += status.st_blocks * _BLOCK_BYTES
        self._own[item.path] += _container_bytes(item.path) if item.is_slot else 0
        self._owners.update(linked.keys())
        self.last_used[item.path] = max([*times, *(self.last_used[p] for p in item.needed_by)])

    def subtract(self, item: Item) -> None:
        linked = self._linked[item.path]
        self._owners.subtract(linked.keys())
        freed = sum(size for inode, size in linked.items() if not self._owners[inode])
        self.total -= self._own[item.path] + freed


def _statuses(path: str) -> Iterator[os.stat_result]:
    """Of all that is there, although runs may be changing it."""
    with suppress(OSError):
        status = os.lstat(path)
        yield status
        for name in os.listdir(path) if S_ISDIR(status.st_mode) else ():  # noqa: PTH208 (faster)
            yield from _statuses(f"{path}/{name}")


def _container_bytes(slot: Path) -> int:
    """What steps wrote outside its mounts."""
    if address := read_state(slot).engine:
        with suppress(InfrastructureError), engine.attempting("measure a container"):
            label = f"{engine.SLOT_LABEL}={slot}"
            found = engine.connect(address).labelled("containers", label, all=1, size=1)
            return sum(each.get("SizeRw") or 0 for each in found)
    return 0
