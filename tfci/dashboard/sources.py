"""Finding the files that may hold runs, in folders and buckets."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tfci.model.errors import UsageError
from tfci.model.paths import stays_within
from tfci.model.plan import fingerprint
from tfci.store.place import NoAccess, Place
from tfci.store.runs import LOG_FILE, RECORD_FILE, Store

_SUFFIXES = (".zip", ".json")
_MARKS_A_RUN = (RECORD_FILE, "run.zip")
_PARTS_OF_A_RUN = ("artifacts", "inputs", "logs")
_PARALLEL_DOWNLOADS = 8
_WHAT_A_SOURCE_IS = "give a checkout, a folder or bucket with bundles or records, or one of those."


class Found(NamedTuple):
    top: Place
    name: str  # within `top`, and all of its address that a page may show
    version: str  # changes when the file does
    companions: tuple[str, ...] = ()  # in a bucket, the other files that a record needs
    is_named: bool = False  # given by the user, and so never passed over

    @property
    def address(self) -> str:
        return f"{self.top}/{self.name}"


class Skipped(NamedTuple):
    found: Found
    reason: str


def source_at(text: str) -> Place:
    place = Place.at(text, Path.cwd(), "SOURCE")
    if place.local is None:
        return place
    if not place.local.exists():
        raise UsageError(f"there is no file or folder {text}", _WHAT_A_SOURCE_IS)
    store = Store.of_checkout(path := place.local.resolve())
    return Place(str(store.runs_folder if store.folder.exists() else path))


def find(source: Place, site: Path) -> Iterator[Found | Skipped]:
    if source.local is None:
        yield from _in_bucket(source)
    elif source.local.is_file():
        yield on_disk(source.local)._replace(is_named=True)
    elif source.local.exists():
        yield from _in_folder(source, "", str(site))


def on_disk(path: Path) -> Found:
    return Found(Place(str(path.parent)), path.name, _version(str(path)))


def _version(path: str) -> str:
    paths = [path]
    if path.endswith(RECORD_FILE):  # the log of a running run grows while its record stays
        paths += filter(os.path.exists, [path.removesuffix(RECORD_FILE) + LOG_FILE])
    return " ".join(f"{each.st_size}:{each.st_ctime_ns}" for each in map(os.stat, paths))


def _in_folder(top: Place, within: str, site: str) -> Iterator[Found | Skipped]:
    """With plain strings, since pathlib would double the time that adding one run takes."""
    try:
        entries = {entry.name: entry for entry in os.scandir(f"{top}/{within}")}
        for name in sorted(entries):
            entry = entries[name]
            if entry.is_dir(follow_symlinks=False):
                if _is_searched(name, entries) and entry.path != site:
                    yield from _in_folder(top, f"{within}{name}/", site)
            elif _may_hold_runs(name) and entry.is_file():
                yield Found(top, within + name, _version(entry.path))
    except FileNotFoundError:
        pass  # `tfci clean` was quicker
    except OSError as error:
        yield Skipped(Found(top, within, ""), f"cannot read {within or '.'}: {error.strerror}")


def _is_searched(folder: str, siblings: Collection[str]) -> bool:
    is_part = folder in _PARTS_OF_A_RUN and any(mark in siblings for mark in _MARKS_A_RUN)
    return not is_part and not folder.startswith(".")


def _may_hold_runs(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not name.startswith(".")


def _in_bucket(top: Place) -> Iterator[Found]:
    try:
        versions = top.versions()
    except NoAccess:
        top = replace(top, anonymous=True)  # a public bucket needs no account
        versions = top.versions()
    if not versions:
        raise UsageError(f"there is nothing at {top}", _WHAT_A_SOURCE_IS)
    if "" in versions and len(versions) == 1:
        parent, _, name = top.address.rpartition("/")
        yield Found(replace(top, address=parent), name, versions[""], is_named=True)
        return
    tree: dict[str, set[str]] = {}
    for parts in (
        name.split("/") for name in versions if stays_within(name) and name.split("/")[-1]
    ):
        for depth, part in enumerate(parts):
            tree.setdefault("".join(f"{each}/" for each in parts[:depth]), set()).add(part)

    def below(folder: str) -> Iterator[str]:
        for name in sorted(tree.get(folder, ())):
            yield from below(f"{folder}{name}/") if f"{folder}{name}/" in tree else [folder + name]

    def search(folder: str) -> Iterator[Found]:
        for name in sorted(tree.get(folder, ())):
            if f"{folder}{name}/" in tree and _is_searched(name, tree[folder]):
                yield from search(f"{folder}{name}/")
            elif name == RECORD_FILE and folder + name in versions:
                own = [each for each in below(folder) if not each.startswith(f"{folder}artifacts/")]
                store = re.fullmatch(r"(.*/|)runs/[^/]+/", folder)
                packs = (
                    [*below(f"{store[1]}commits/"), *below(f"{store[1]}changes/")] if store else []
                )
                version = fingerprint([versions[each] for each in own])
                yield Found(top, folder + name, version, (*own, *packs))
            elif _may_hold_runs(name) and folder + name in versions:
                yield Found(top, folder + name, versions[folder + name])

    yield from search("")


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
