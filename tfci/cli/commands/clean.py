"""tfci clean"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tfci.cli.invocation import Invocation
from tfci.model import files
from tfci.sandbox import clean


def execute(invocation: Invocation) -> int:
    console, dry_run = invocation.console, invocation.options.dry_run
    removed = []
    for name in _remove(invocation):
        console.out.line("would remove " if dry_run else "removed ", name)
        removed.append(name)
    if not removed:
        console.notice("nothing to remove.")
    console.json({"removed": removed, "dry_run": dry_run})
    return 0


def _remove(invocation: Invocation) -> Iterator[str]:
    options, cache = invocation.options, invocation.cache
    if options.records:
        yield from _remove_folders(invocation.store.finished_folders(), options.dry_run)
    yield from clean.remove_idle_slots(cache, options.dry_run)
    ownership = cache.try_own()
    if ownership is None:
        invocation.console.notice("a run is going on, so its sandbox, images and caches stay.")
        return
    with ownership:
        yield from clean.remove_assembled_images(cache, options.dry_run)
        if options.caches:
            yield from _remove_folders(clean.shared_caches(cache), options.dry_run)


def _remove_folders(folders: Iterable[Path], dry_run: bool) -> Iterator[str]:
    for folder in folders:
        if not dry_run:
            files.remove(folder)
        yield str(folder)
