"""The runs in a zip file: a bundle, or a CI service's archive of bundles or logs."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from tfci.model.folders import Cache
from tfci.replay import pasted
from tfci.replay.original import Original
from tfci.store import bundle
from tfci.store.records import read_record
from tfci.store.runs import RECORD_FILE

ZIP_START = b"PK\x03\x04"
_FIRST_NAME_OFFSET = 30
_TEXT_SUFFIXES = (".json", ".log", ".txt")


def originals(path: Path, cache: Cache, name: str, scratch: Path) -> Iterator[Original]:
    with bundle.open_zip(path, name) as archive:
        members = archive.namelist()
        records = [each for each in members if each.rpartition("/")[2] == RECORD_FILE]
        if bundle.MANIFEST in members or records:
            for record in [RECORD_FILE] if bundle.MANIFEST in members else records:
                yield unpacked(path, cache, name, record.removesuffix(RECORD_FILE))
            return
        copy = scratch / "member"
        for member in members:
            with archive.open(member) as reader:
                is_bundle = starts_as_bundle(reader)
                if not is_bundle and not member.endswith(_TEXT_SUFFIXES):
                    continue
                reader.seek(0)
                with copy.open("wb") as writer:
                    shutil.copyfileobj(reader, writer)
            inner = f"{member} in {name}"
            yield from [unpacked(copy, cache, inner)] if is_bundle else pasted.read(copy, inner)


def unpacked(path: Path, cache: Cache, name: str, prefix: str = "") -> Original:
    run = bundle.unpack(path, cache, name, prefix)
    return Original.of_record(read_record(run.record_file, name), run)


def starts_as_bundle(file: IO[bytes]) -> bool:
    head = file.read(_FIRST_NAME_OFFSET + len(bundle.MANIFEST))
    return head.startswith(ZIP_START) and head[_FIRST_NAME_OFFSET:] == bundle.MANIFEST.encode()
