"""Reducing a long log to the places that speak of an error, so that it is quick to examine."""

import os
from collections.abc import Iterator
from typing import BinaryIO, Literal

MAX_LOG_MB = 1024
_SHORT_MB, _MOST_KEPT_MB = 2, 16
_BEFORE, _AFTER = 2000, 8000  # bytes around each place
# Each of line_kinds.py's words for an error has one of these in it.
_PARTS_OF_WORDS = (
    *(b"err", b"fail", b"fatal", b"panic", b"assert", b"expect", b"mismatch", b"abort", b"killed"),
    *(b"fault", b"not found", b"no such", b"undefined", b"denied", b"not ok", b"race", b"no rule"),
    *(b"exception", b"sanitizer", b"want", b"***"),
)

Extent = Literal["whole", "errors", "part"]


def read_for_errors(file: BinaryIO) -> tuple[str, Extent]:
    """From where the file stands, and how much of that the text has."""
    blocks, size = blocks_of(file), 0
    first, block = next(blocks, b""), next(blocks, None)
    if block is None:
        return os.fsdecode(first), "whole"
    kept = [_around_errors(first)]
    room = (_MOST_KEPT_MB << 20) - len(kept[0])
    while block is not None and room > 0 and size < MAX_LOG_MB << 20:
        kept.append(_around_errors(block))
        room, size, block = room - len(kept[-1]), size + len(block), next(blocks, None)
    if block is not None:
        file.seek(max(file.seek(0, os.SEEK_END) - _AFTER, 0))
        kept.append(file.read().partition(b"\n")[2])
    return os.fsdecode(b"".join(kept)), "errors" if block is None else "part"


def blocks_of(file: BinaryIO) -> Iterator[bytes]:
    while block := file.read(_SHORT_MB << 20):
        yield block + file.readline(_SHORT_MB << 20)


def _around_errors(block: bytes) -> bytes:
    """With both of its ends, since a message may go on in the next block."""
    lowered, places = block.lower(), [0, len(block)]
    for word in _PARTS_OF_WORDS:
        at = lowered.find(word)
        while at >= 0:
            places.append(at)
            at = lowered.find(word, at + _BEFORE)
    pieces, done = [], 0
    for at in sorted(places):
        start = max(block.rfind(b"\n", 0, max(at - _BEFORE, 0)) + 1, done)
        done = max(block.find(b"\n", at + _AFTER) + 1 or len(block), done)
        pieces.append(block[start:done])
    return b"".join(pieces)
