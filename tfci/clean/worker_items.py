"""What can be removed of the things that a machine has as a worker."""

from collections.abc import Iterator

from tfci.clean.inventory import Item, folders_in, half_removed
from tfci.util import files
from tfci.util.folders import Cache
from tfci.workers.far.tasks import Task, all_tasks
from tfci.workers.far.watch import unfinished
from tfci.workers.version import own_installation


def results() -> Iterator[Item]:
    """Those that nobody has fetched."""
    tasks = [*Task.all()]
    busy = unfinished(tasks)
    needed = {each.folder for each in tasks if not busy.isdisjoint(each.dependents)}
    for task in tasks:
        yield Item(path=task.folder, locks=(), is_in_use=task in busy or task.folder in needed)
    yield from (Item(path=path, locks=()) for path in half_removed(all_tasks()))


def caches(cache: Cache) -> Iterator[Item]:
    """A run that waits in a queue has no lock yet on what it will need."""
    is_awaited = bool(unfinished(Task.all()))
    for path in (*folders_in(cache.received), *folders_in(cache.installed)):
        if path not in own_installation(cache):
            yield Item(path=path, locks=(files.use_of(path),), is_in_use=is_awaited)
    if cache.workers.exists():
        yield Item(path=cache.workers, locks=())
