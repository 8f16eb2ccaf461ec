"""The ends of logs, which can be too big to read whole."""

import os
from pathlib import Path

TAIL_LINES = 20
TAIL_BYTES = 4000


def read_end(path: Path, most_bytes: int, start: int = 0) -> bytes:
    with path.open("rb") as file:
        skipped = max(start, os.fstat(file.fileno()).st_size - most_bytes)
        file.seek(skipped)
        text = file.read(most_bytes)
    # From the start of a line, because the cut may have split a secret.
    return text.partition(b"\n")[2] if skipped > start else text


def tail(text: bytes) -> str:
    return "\n".join(text[-TAIL_BYTES:].decode(errors="replace").splitlines()[-TAIL_LINES:])
