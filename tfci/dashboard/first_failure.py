"""Where a failure first shows: its line in a log, and the one line that says what went wrong."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tfci.logs.line_kinds import kind_of
from tfci.model.record import Excerpt

_SHORTEST_TELLING_TEXT = 8
_TELLING_WORDS = (b"FAIL", b"ERROR", b"error:", b"Traceback (most")
# pytest marks the failing source line with >, and its message with E.
_STATES_A_REASON = re.compile(r"E\s|[\w.]*(Error|Exception)\b|.*\b(error|panic|FAIL\w*):")


class Sought(NamedTuple):
    texts: Sequence[Sequence[bytes]] = ()  # the first of any in one list beats all in later lists
    start: int = 0  # the byte at which the failing step begins


def sought_for(excerpt: Excerpt | None, start: int = 0) -> Sought:
    lines = (line.strip() for line in (excerpt.lines if excerpt else ()))
    own = [x.encode(errors="replace") for x in lines if len(x) >= _SHORTEST_TELLING_TEXT]
    return Sought([own, _TELLING_WORDS], start)


class LineFinder:
    """Is shown a log part by part."""

    def __init__(self, sought: Sought) -> None:
        self._texts, self._skip = list(sought.texts), sought.start
        self.line: int | None = None

    def look_at(self, first_line: int, part: bytes) -> None:
        for rank, texts in enumerate(self._texts):
            if places := [at for text in texts if (at := part.find(text, self._skip)) >= 0]:
                self.line = first_line + part.count(b"\n", 0, min(places))
                del self._texts[rank:]
                break
        self._skip = max(0, self._skip - len(part))


def headline(excerpt: Excerpt | None) -> str:
    """Empty if no line of it gives a reason."""
    lines = [line.strip() for line in (excerpt.lines if excerpt else ())]
    reasons = [line for line in lines if kind_of(line) == "error"]
    reasons = reasons or [line for line in lines if kind_of(line) == "complaint"]
    return next(filter(_STATES_A_REASON.match, reasons), reasons[0] if reasons else "")
