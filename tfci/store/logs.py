"""The ends of logs, which can be too big to read whole."""

import os
from pathlib import Path

TAIL_LINES = 20
TAIL_BYTES = 4000
MAX_READ_MB = 32


def read_end(path: Path, most_bytes: int, start: int = 0) -> bytes:
    with path.open("rb") as file:
        skipped = max(start, os.fstat(file.fileno()).st_size - most_bytes)
        file.seek(skipped)
        text = file.read(most_bytes)
    # From the start of a line, because the cut may have split a secret.
    return text.partition(b"\n")[2] if skipped > start else text


def read_ends(path: Path, start: int = 0) -> tuple[str, bool]:
    """All from `start` on, or else its start and its end. Also whether that is all."""
    half = MAX_READ_MB << 19
    with path.open("rb") as file:
        is_whole = os.fstat(file.fileno()).st_size - start <= 2 * half
        file.seek(start)
        text = file.read(2 * half if is_whole else half)
    if not is_whole:
        text = text[: text.rfind(b"\n") + 1] + read_end(path, half)
    return os.fsdecode(text), is_whole


def tail(text: bytes) -> str:
    return "\n".join(text[-TAIL_BYTES:].decode(errors="replace").splitlines()[-TAIL_LINES:])
