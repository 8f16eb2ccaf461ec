"""tfci clean"""

from collections.abc import Iterator

from tfci.clean import inventory
from tfci.clean.cleaner import Cleaner
from tfci.clean.images import remove_assembled_images
from tfci.cli.invocation import Invocation
from tfci.model import phrases
from tfci.store.runs import Store, all_stores
from tfci.util import files
from tfci.util.errors import UsageError


def execute(invocation: Invocation) -> int:
    console, options = invocation.console, invocation.options
    if options.all_checkouts and not options.records:
        raise UsageError("--all-checkouts is for --records", "add --records.")
    cleaner = Cleaner(_items(invocation), options.max_size, options.days, dry_run=options.dry_run)
    removed = []
    for name in _remove(invocation, cleaner):
        console.out.line("would remove " if options.dry_run else "removed ", name)
        removed.append(name)
    if cleaner.in_use:
        console.notice(f"{len(cleaner.in_use)} item(s) stay, because they are in use.")
    elif not removed:
        console.notice("nothing to remove.")
    if cleaner.usage:
        console.out.line(f"That leaves {phrases.size(cleaner.usage.total)}.")
    left = {"in_use": [*map(str, cleaner.in_use)], "size": cleaner.usage and cleaner.usage.total}
    console.json({"removed": removed, "dry_run": options.dry_run, **left})
    return 0


def _items(invocation: Invocation) -> Iterator[inventory.Item]:
    options = invocation.options
    is_bounded = options.max_size is not None or options.days is not None
    if options.records:
        everywhere = map(Store, sorted(all_stores().glob("*")))
        for store in everywhere if options.all_checkouts else [invocation.store]:
            yield from inventory.records(store, by_age=is_bounded)
    yield from inventory.slots(invocation.cache)
    if options.caches or is_bounded:
        yield from inventory.caches(invocation.cache)


def _remove(invocation: Invocation, cleaner: Cleaner) -> Iterator[str]:
    yield from cleaner.remove()
    cache = invocation.cache
    cache.folder.mkdir(0o700, parents=True, exist_ok=True)
    # They are a few kilobytes, so a bound leaves them.
    if not cleaner.usage and (ownership := files.try_lock(cache.in_use)):
        with ownership:
            yield from remove_assembled_images(cache, invocation.options.dry_run)
