"""How two files differ: for archives, by member and field, and into archives within them."""

import gzip
import itertools
import shutil
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import IO

from msgspec import Struct

from tfci.store.bundle import MAX_MEMBERS, MAX_UNPACKED_GB
from tfci.util import files

_DEEPEST = 3
_BLOCK_BYTES = 1 << 20
_CONTEXT_BYTES = 30
_GZIP_START = b"\x1f\x8b"
_UNREADABLE = (
    *(zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, struct.error),
    *(EOFError, NotImplementedError, RuntimeError, ValueError),
)


class Mismatch(Struct, frozen=True, kw_only=True):
    member: str | None = None  # as OUTER!INNER within an inner archive; None for the file itself
    field: str
    first: str
    second: str


class _Member(Struct, frozen=True):
    fields: dict[str, object]
    size: int
    open: Callable[[], IO[bytes] | None]


class _Archive(Struct, frozen=True):
    fields: dict[str, object]
    members: dict[str, _Member]


def mismatches(first: Path, second: Path, depth: int = 0) -> list[Mismatch]:
    if files.sha256(first) == files.sha256(second):
        return []
    try:
        with ExitStack() as stack:
            a, b = (_open(path, stack) if depth < _DEEPEST else None for path in (first, second))
            if a and b:
                # Equal members can still be packed in another way.
                return [*_between(a, b, depth)] or [_in_bytes(first, second, "packing")]
    except _UNREADABLE:
        pass  # it only looks like an archive, or is past the limits
    return [_in_bytes(first, second, "content")]


def _between(a: _Archive, b: _Archive, depth: int) -> Iterator[Mismatch]:
    yield from _in_fields(None, a.fields, b.fields)
    orders = ([name for name in x.members if name in y.members] for x, y in ((a, b), (b, a)))
    for one, other in zip(*orders, strict=True):
        if one != other:
            yield Mismatch(field="order", first=f"{one} comes first", second=f"{other} comes first")
            break
    for name in a.members | b.members:
        if name in a.members and name in b.members:
            yield from _in_fields(name, a.members[name].fields, b.members[name].fields)
            yield from _in_contents(name, a.members[name], b.members[name], depth)
        else:
            yield presence(name, in_first=name in a.members)


def presence(member: str | None, *, in_first: bool) -> Mismatch:
    first, second = ("present", "missing") if in_first else ("missing", "present")
    return Mismatch(member=member, field="presence", first=first, second=second)


def _in_fields(member: str | None, a: dict[str, object], b: dict[str, object]) -> list[Mismatch]:
    return [
        Mismatch(member=member, field=name, first=str(a.get(name)), second=str(b.get(name)))
        for name in a | b
        if a.get(name) != b.get(name)
    ]


def _in_contents(name: str, a: _Member, b: _Member, depth: int) -> Iterator[Mismatch]:
    with tempfile.TemporaryDirectory() as scratch:
        copies = Path(scratch, "a"), Path(scratch, "b")
        for member, copy in zip((a, b), copies, strict=True):
            with copy.open("wb") as writer:
                if reader := member.open():
                    shutil.copyfileobj(reader, writer)
        for each in mismatches(*copies, depth + 1):
            inner = f"{name}!{each.member}" if each.member else name
            yield Mismatch(member=inner, field=each.field, first=each.first, second=each.second)


def _in_bytes(first: Path, second: Path, field: str) -> Mismatch:
    offset = 0
    with first.open("rb") as a, second.open("rb") as b:
        while (x := a.read(_BLOCK_BYTES)) == (y := b.read(_BLOCK_BYTES)):
            offset += len(x)
        offset += next(i for i, (p, q) in enumerate(itertools.zip_longest(x, y)) if p != q)
        around = []
        for file in (a, b):
            file.seek(max(offset - _CONTEXT_BYTES, 0))
            text = "".join(chr(c) if 32 <= c < 127 else "." for c in file.read(2 * _CONTEXT_BYTES))
            around.append(f"near byte {offset}: {text}")
    return Mismatch(field=field, first=around[0], second=around[1])


def _open(path: Path, stack: ExitStack) -> _Archive | None:
    with path.open("rb") as file:
        head = file.read(512)
    if head.startswith(b"PK"):
        archive = _zip(stack.enter_context(zipfile.ZipFile(path)))
    elif tarfile.is_tarfile(path):
        archive = _tar(stack.enter_context(tarfile.open(path)))  # noqa: SIM115 (the stack has it)
    else:
        return None
    if head.startswith(_GZIP_START):
        archive.fields.update(_gzip_header(head))
    size = sum(member.size for member in archive.members.values())
    is_small = size <= MAX_UNPACKED_GB << 30 and len(archive.members) <= MAX_MEMBERS
    return archive if is_small else None


def _zip(archive: zipfile.ZipFile) -> _Archive:
    def member(info: zipfile.ZipInfo) -> _Member:
        fields: dict[str, object] = {
            "time": "{}-{:02}-{:02} {:02}:{:02}:{:02}".format(*info.date_time),
            "mode": f"{info.external_attr >> 16:o}",
            "compression": info.compress_type,
            "system": info.create_system,
            "extra": info.extra.hex(),
            "comment": info.comment,
        }
        return _Member(fields, info.file_size, partial(archive.open, info))

    members = {info.filename: member(info) for info in archive.infolist()}
    return _Archive({"comment": archive.comment}, members)


def _tar(archive: tarfile.TarFile) -> _Archive:
    def member(info: tarfile.TarInfo) -> _Member:
        fields: dict[str, object] = {
            "time": _moment(info.mtime),
            "mode": f"{info.mode:o}",
            "owner": f"{info.uname}({info.uid}):{info.gname}({info.gid})",
            "type": info.type,
            "link": info.linkname,
        }
        fields |= {f"pax {k}": v for k, v in info.pax_headers.items() if k != "mtime"}
        return _Member(
            fields, info.size, lambda: archive.extractfile(info) if info.isreg() else None
        )

    listed = itertools.islice(archive, MAX_MEMBERS + 1)
    return _Archive({}, {info.name: member(info) for info in listed})


def _gzip_header(head: bytes) -> dict[str, object]:
    flags, mtime, level, system = struct.unpack_from("<BIBB", head, 3)
    has_only_a_name = flags & 0b1100 == 0b1000
    name = head[10:].partition(b"\0")[0].decode("latin-1") if has_only_a_name else ""
    return {"gzip time": _moment(mtime), "gzip name": name, "gzip level": level, "gzip OS": system}


def _moment(seconds: float) -> str:
    return str(datetime.fromtimestamp(seconds, timezone.utc).replace(tzinfo=None))
