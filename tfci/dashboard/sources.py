"""A site's sources, and finding the files in them that may hold runs."""

import os
from collections.abc import Iterator
from pathlib import Path

from tfci.dashboard.buckets import in_bucket
from tfci.dashboard.found import WHAT_A_SOURCE_IS, Found, Skipped, is_searched, may_hold_runs
from tfci.store.place import Place
from tfci.store.runs import LOG_FILE, RECORD_FILE, Store
from tfci.util.errors import UsageError


def source_at(text: str) -> Place:
    place = Place.at(text, Path.cwd(), "SOURCE")
    if place.local is None:
        return place
    if not place.local.exists():
        raise UsageError(f"there is no file or folder {text}", WHAT_A_SOURCE_IS)
    store = Store.of_checkout(path := place.local.resolve())
    return Place(str(store.runs_folder if store.folder.exists() else path))


def find(source: Place, site: Path) -> Iterator[Found | Skipped]:
    if source.local is None:
        yield from in_bucket(source)
    elif source.local.is_file():
        yield on_disk(source.local)._replace(is_named=True)
    elif source.local.exists():
        yield from _in_folder(source, "", str(site))


def on_disk(path: Path) -> Found:
    has_log = path.name == RECORD_FILE and path.with_name(LOG_FILE).exists()
    return Found(Place(str(path.parent)), path.name, _version(str(path), has_log=has_log))


def _version(path: str, *, has_log: bool) -> str:
    paths = [path]
    if has_log:  # that of a running run grows while its record stays
        paths.append(path.removesuffix(RECORD_FILE) + LOG_FILE)
    return " ".join(f"{each.st_size}:{each.st_ctime_ns}" for each in map(os.stat, paths))


def _in_folder(top: Place, within: str, site: str) -> Iterator[Found | Skipped]:
    """With plain strings, which are faster than pathlib: each build walks every run."""
    try:
        entries = {entry.name: entry for entry in os.scandir(f"{top}/{within}")}
        for name in sorted(entries):
            entry = entries[name]
            if entry.is_dir(follow_symlinks=False):
                if is_searched(name, entries) and entry.path != site:
                    yield from _in_folder(top, f"{within}{name}/", site)
            elif may_hold_runs(name) and entry.is_file():
                has_log = (
                    name == RECORD_FILE and LOG_FILE in entries and entries[LOG_FILE].is_file()
                )
                yield Found(top, within + name, _version(entry.path, has_log=has_log))
    except FileNotFoundError:
        pass  # `tfci clean` was quicker
    except OSError as error:
        yield Skipped(Found(top, within, ""), f"cannot read {within or '.'}: {error.strerror}")
