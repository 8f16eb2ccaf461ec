"""The runs in a zip file: a bundle, or a CI service's archive of bundles or logs."""

import re
import shutil
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from tfci.replay import pasted
from tfci.replay.original import Original
from tfci.store import bundle
from tfci.store.records import read_record
from tfci.store.runs import RECORD_FILE, RunFolder
from tfci.util import files
from tfci.util.folders import Cache

ZIP_START = b"PK\x03\x04"
_FIRST_NAME_OFFSET = 30
_TEXT_SUFFIXES = (".json", ".log", ".txt")


def originals(path: Path, cache: Cache, name: str, scratch: Path) -> Iterator[Original]:
    with bundle.open_zip(path, name) as archive:
        runs = _runs_among(archive.namelist())
        digest = files.sha256(path) if runs else ""
        for prefix, names in runs.items():
            yield _original(bundle.unpack_run(archive, digest, prefix, names, cache), name)
        if not runs:
            yield from _in_members(archive, cache, name, scratch / "member")


def _runs_among(members: list[str]) -> dict[str, list[str]]:
    """The names within each run's folder. A record among a run's own files is not another run."""
    if bundle.MANIFEST in members:
        return {"": members}
    records = (each for each in members if each.rpartition("/")[2] == RECORD_FILE)
    folders = {each.removesuffix(RECORD_FILE) for each in records}
    runs: dict[str, list[str]] = {}
    for member in members:
        above = ("", *accumulate(f"{part}/" for part in member.split("/")[:-1]))
        if (folder := next(filter(folders.__contains__, above), None)) is not None:
            runs.setdefault(folder, []).append(member.removeprefix(folder))
    return runs


def _in_members(archive: ZipFile, cache: Cache, name: str, copy: Path) -> Iterator[Original]:
    size = count = 0
    for member in _without_steps(archive.namelist()):
        with archive.open(member) as reader:
            is_bundle = starts_as_bundle(reader)
            if not is_bundle and not member.endswith(_TEXT_SUFFIXES):
                continue
            reader.seek(0)
            with copy.open("wb") as writer:
                shutil.copyfileobj(reader, writer)
        inner = f"{member} in {name}"
        if not is_bundle:
            yield from pasted.read(copy, inner)
            continue
        with bundle.open_zip(copy, inner) as opened:
            size += sum(each.file_size for each in opened.infolist())
            count += len(opened.infolist())
        if excess := bundle.excess_of(size, count):
            raise ValueError(f"the bundles in it have {excess}")
        yield unpacked(copy, cache, inner)


def _without_steps(members: list[str]) -> list[str]:
    """GitHub's archive has each job's log as N_JOB.txt, and may repeat its steps in JOB/."""
    jobs = {job[1] for each in members if (job := re.fullmatch(r"-?\d+_([^/]+)\.txt", each))}
    return [each for each in members if "/" not in each or each.partition("/")[0] not in jobs]


def unpacked(path: Path, cache: Cache, name: str) -> Original:
    return _original(bundle.unpack(path, cache, name), name)


def _original(run: RunFolder, name: str) -> Original:
    return Original.of_record(read_record(run.record_file, name), run)


def starts_as_bundle(file: IO[bytes]) -> bool:
    head = file.read(_FIRST_NAME_OFFSET + len(bundle.MANIFEST))
    return head.startswith(ZIP_START) and head[_FIRST_NAME_OFFSET:] == bundle.MANIFEST.encode()
