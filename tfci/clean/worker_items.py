"""What can be removed of the things that a machine has as a worker."""

from collections.abc import Iterator
from pathlib import Path

from tfci.clean.inventory import Item
from tfci.util import files
from tfci.util.folders import Cache
from tfci.workers.far.tasks import Task
from tfci.workers.far.watch import unfinished
from tfci.workers.messages import CleanOrder
from tfci.workers.version import own_installation


def results() -> Iterator[Item]:
    """Those that nobody has fetched."""
    tasks = _others()
    busy = unfinished(tasks)
    needed = {each.folder for each in tasks if not busy.isdisjoint(each.dependents)}
    for task in tasks:
        yield Item(path=task.folder, locks=(), is_in_use=task in busy or task.folder in needed)


def caches(cache: Cache) -> Iterator[Item]:
    """A run that waits in a queue has no lock yet on what it will need."""
    is_awaited = bool(unfinished(_others()))
    for path in sorted(
        filter(Path.is_dir, (*cache.received.glob("*"), *cache.installed.glob("*")))
    ):
        if path not in own_installation(cache):
            yield Item(path=path, locks=(files.use_of(path),), is_in_use=is_awaited)
    if cache.workers.exists():
        yield Item(path=cache.workers, locks=())


def _others() -> list[Task]:
    return [each for each in Task.all() if not each.is_of(CleanOrder)]
