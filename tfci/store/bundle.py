"""Bundles: one run as one portable zip file. docs/reference/records.md has the format."""

import errno
import json
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from tfci.model.downloads import FILES, PRIVATE
from tfci.model.paths import stays_within
from tfci.model.record import Record
from tfci.store.records import parse_record
from tfci.store.runs import (
    DOWNLOADS_FOLDER,
    LOG_FILE,
    RECORD_FILE,
    SOURCE_FILE,
    WHY_FOLDER,
    RunFolder,
)
from tfci.util import codec, files
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint
from tfci.util.folders import Cache

BUNDLE_FORMAT = 1
MANIFEST = "bundle.json"
MAX_UNPACKED_GB = 4
MAX_MEMBERS = 100_000

_LEVEL = 3  # about twice as fast as the default, and nearly as small
# zipfile unpacks the others with no limit on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_PACKED_ALREADY = (".bz2", ".conda", ".gz", ".jar", ".tgz", ".whl", ".xz", ".zip", ".zst")
_ARTIFACTS = "artifacts/"
_ON_REQUEST = (_ARTIFACTS, f"{DOWNLOADS_FOLDER}/{FILES}/", f"{DOWNLOADS_FOLDER}/{PRIVATE}/")
_KNOWN_MEMBER = re.compile(
    rf"{MANIFEST}|{RECORD_FILE}|{LOG_FILE}|{SOURCE_FILE}|logs/\d+\.log|(artifacts|inputs)/.*[^/]"
    rf"|{DOWNLOADS_FOLDER}/({FILES}/|{PRIVATE}/)?[0-9a-f]{{64}}"
    rf"|{WHY_FOLDER}/[\w-]+\.[\w-]+\.why\.json"
)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


def write_bundle(
    record: Record,
    run: RunFolder | None,
    pack: Path | None,
    destination: Path,
    *,
    artifacts: bool,
    more: Mapping[str, Path] | None = None,
) -> None:
    members = {**members_of(run, pack, artifacts=artifacts), **(more or {})}
    with files.replacing(destination) as draft:
        write_members(codec.to_json(record).encode(), members, draft)


def members_of(run: RunFolder | None, pack: Path | None, *, artifacts: bool) -> dict[str, Path]:
    """The files beside the record, by their names in the bundle."""
    members = {SOURCE_FILE: pack} if pack else {}
    if run:
        paths = [run.log, *sorted(run.path.glob("logs/*.log")), *sorted(run.inputs.rglob("*"))]
        paths += sorted(run.downloads.glob("[0-9a-f]*"))
        paths += sorted(run.path.glob(f"{WHY_FOLDER}/*.why.json"))
        paths += sorted(run.artifacts.rglob("*")) if artifacts else []
        members |= {path.relative_to(run.path).as_posix(): path for path in paths if path.is_file()}
    return members


def write_members(
    record: bytes, members: Mapping[str, Path], destination: Path | IO[bytes]
) -> None:
    size = sum(path.stat().st_size for path in members.values())
    if excess := excess_of(size, len(members)):
        raise UsageError(
            f"this run's bundle would have {excess}",
            "leave out --artifacts or --downloads."
            if any(name.startswith(_ON_REQUEST) for name in members)
            else f"share its {RECORD_FILE} or repro line.",
        )
    with zipfile.ZipFile(
        destination, "w", zipfile.ZIP_DEFLATED, compresslevel=_LEVEL, strict_timestamps=False
    ) as bundle:
        bundle.writestr(MANIFEST, json.dumps({"format": BUNDLE_FORMAT}))
        bundle.writestr(RECORD_FILE, record)
        for name, path in members.items():
            method = zipfile.ZIP_STORED if name.endswith(_PACKED_ALREADY) else None
            bundle.write(path, member_name(name), method)


def member_name(name: str) -> str:
    """A zip file's names are text, and a file's can be any bytes."""
    return name.encode(errors="backslashreplace").decode()


def is_lean_bundle(archive: zipfile.ZipFile) -> bool:
    """Whether it is a bundle with only the usual members. Raises ValueError if newer."""
    names = archive.namelist()
    if names[:2] != [MANIFEST, RECORD_FILE] or archive.infolist()[0].file_size > 1 << 20:
        return False
    codec.parse_versioned(archive.read(MANIFEST), BUNDLE_FORMAT)
    return all(_KNOWN_MEMBER.fullmatch(n) and not n.startswith(_ON_REQUEST) for n in names)


def record_in(bundle: zipfile.ZipFile, shown_as: str) -> Record:
    size = bundle.getinfo(RECORD_FILE).file_size
    return parse_record(size, lambda: bundle.read(RECORD_FILE), shown_as)


def excess_of(size: int, members: int) -> str | None:
    if size > MAX_UNPACKED_GB << 30:
        return f"more than {MAX_UNPACKED_GB} GB of contents"
    return f"more than {MAX_MEMBERS} files" if members > MAX_MEMBERS else None


@contextmanager
def open_zip(path: Path, shown_as: str) -> Iterator[zipfile.ZipFile]:
    """Any zip file, within a bundle's limits. zipfile holds each member to its stated size."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if excess := excess_of(sum(member.file_size for member in members), len(members)):
                raise ValueError(f"it has {excess}")
            for name in archive.namelist():
                if not stays_within(name):
                    raise ValueError(f"its member '{name}' leads out of its folder")
                if name.count("/") > codec.MAX_DEPTH:
                    raise ValueError(f"a member is more than {codec.MAX_DEPTH} folders deep")
            if any(member.header_offset < 0 for member in members):
                raise zipfile.BadZipFile
            if any(member.compress_type not in _METHODS for member in members):
                raise ValueError("it is packed with another method than zip's usual one, deflate")
            yield archive
    except _DAMAGE as problem:
        why = problem if type(problem) is ValueError else "it is cut short or damaged"
        raise UsageError(
            f"cannot read {shown_as}: {why}", "download it again, or run `tfci export` again."
        ) from None


def unpack(path: Path, cache: Cache, shown_as: str) -> RunFolder:
    """A bundle as a folder in the cache."""
    with open_zip(path, shown_as) as bundle:
        return unpack_run(bundle, files.sha256(path), "", bundle.namelist(), cache)


def unpack_run(
    archive: zipfile.ZipFile, digest: str, prefix: str, names: Sequence[str], cache: Cache
) -> RunFolder:
    folder = cache.bundles / (digest[:32] + (f"-{fingerprint(prefix)}" if prefix else ""))
    if folder.exists():
        return RunFolder(folder)
    files.make_ignored(cache.folder, 0o700)
    draft = folder.with_suffix(f".draft-{os.urandom(4).hex()}")
    try:
        extract(archive, prefix, names, draft)
        with suppress(OSError):  # another tfci was quicker
            draft.rename(folder)
    finally:
        files.remove(draft)
    return RunFolder(folder)


def extract(archive: zipfile.ZipFile, prefix: str, names: Sequence[str], folder: Path) -> None:
    """The `names` below `prefix`. Only plain files with known names come out."""
    try:
        for name in filter(_KNOWN_MEMBER.fullmatch, names):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(prefix + name) as reader, (folder / name).open("wb") as writer:
                shutil.copyfileobj(reader, writer)
    except (FileExistsError, IsADirectoryError, NotADirectoryError):
        raise ValueError("one name in it is both a file and a folder") from None
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise ValueError("a name in it is too long for a file") from None
        raise
    if MANIFEST in names:
        codec.read_versioned(folder / MANIFEST, BUNDLE_FORMAT)
    if not (folder / RECORD_FILE).exists():
        raise ValueError(f"it has no {RECORD_FILE}")
