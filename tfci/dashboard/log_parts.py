"""A log, cut into compressed parts that a browser loads one at a time."""

import base64
import zlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TypedDict

from tfci.dashboard.first_failure import LineFinder

PART_BYTES = 512 << 10
_LONGEST_INLINE = 32 << 10  # compressed
_MOST_BYTES_IN_A_CHARACTER = 4


class Part(TypedDict):
    first: int  # the numbers of its lines. A very long line goes on in the next part
    last: int
    data: str  # zlib, then base64; empty if it is in a file


def in_files(log: IO[bytes], size: int, folder: Path, name: str, finder: LineFinder) -> list[Part]:
    """They are scripts, which a page can load even from a file:// address."""
    parts: list[Part] = []
    for first, last, text in _cut(log, size):
        finder.look_at(first, text)
        data = _packed(text)
        if size > PART_BYTES or len(data) > _LONGEST_INLINE:
            folder.mkdir(exist_ok=True)
            script = f'document.currentScript.part="{data}"\n'
            (folder / f"{name}-{len(parts)}.js").write_text(script)
            data = ""
        parts.append(Part(first=first, last=last, data=data))
    return parts


def end_inline(
    log: IO[bytes], size: int, most_parts: int, finder: LineFinder | None = None
) -> list[Part]:
    kept: deque[tuple[int, int, bytes]] = deque(maxlen=most_parts)
    for first, last, text in _cut(log, size):
        kept.append((first, last, text))
        if finder:
            finder.look_at(first, text)
    return [Part(first=first, last=last, data=_packed(text)) for first, last, text in kept]


def _packed(text: bytes) -> str:
    return base64.b64encode(zlib.compress(text, zlib.Z_BEST_SPEED)).decode()


def _cut(log: IO[bytes], size: int) -> Iterator[tuple[int, int, bytes]]:
    """Into parts of one size, so that the last, which is shown first, is not a scrap."""
    wanted = size // -(-size // PART_BYTES) + 1 if size else 1
    line, text = 1, log.read(wanted)
    while text:
        following = log.read(wanted)
        end = (text.rfind(b"\n") + 1 or _before_last_character(text)) if following else len(text)
        breaks = text.count(b"\n", 0, end)
        yield line, line + breaks - text.endswith(b"\n", 0, end), text[:end]
        line, text = line + breaks, text[end:] + following


def _before_last_character(text: bytes) -> int:
    places = range(len(text) - 1, len(text) - 1 - _MOST_BYTES_IN_A_CHARACTER, -1)
    return next((at for at in places if text[at] & 0xC0 != 0x80), len(text))
