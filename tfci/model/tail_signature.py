"""The hash of a log's last lines, which is all that older records and repro lines have.

Their hashes are compared with a replay's, so nothing here may change.
"""

import re

from tfci.util.fingerprint import fingerprint

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")

_TELLING = re.compile(
    r"(?i)error|fail|assert|expect|actual|which is|exception|fatal|abort|panic|segmentation"
)
# Bazel's progress, which depends on what was cached.
_CHATTER = re.compile(r"INFO:|WARNING:|Executed \d+ out of|\[[\d,]+ / [\d,]+\]|Loading|Analyzing")
_VARYING = {
    "path": [r"(?<![\w./:@-])/(?!/)[^\s:'\"(),]+", r"(?<=file://)\S+"],
    "time": [
        r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\w{3} +\d+|\d+ \w{3} \d{4})",
        r"\d{4}-\d\d-\d\dT?",
        r"\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?(?:Z|UTC(?: \d{4})?|[+-]\d\d:?\d\d))?",
        r"^[IWEF]\d{4}\b",  # glog's month and day
        r"\b(?:\d+m)?\d+(?:\.\d+)? ?(?:[nuµm]?s|secs?|seconds?|min|minutes?)\b",
        r"\b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b",  # since the epoch
    ],
    "id": [
        r"\b0x[0-9a-fA-F]{6,}\b",
        r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
        r"(?<===)\d+(?===)",  # a sanitizer's process
        r"(?i:\b(?:pid|process|thread|port)[ =:]*\d+)",
        r"(?<!\d)\d+(?= (?:Aborted|Killed|Segmentation|Illegal|Bus error))",
        r"(?<=<time>) +\d+(?= \S+:\d+\])",  # glog's thread
    ],
    # An edit above a failing line moves it.
    "line": [r"(?<=[\w>]:)\d+(?::\d+)?\b", r"(?<=line )\d+"],
}
_PATTERNS = {f"<{name}>": "|".join(parts) for name, parts in _VARYING.items()}


def essence(log: str) -> list[str]:
    """The lines that speak of a failure, and the last."""
    lines = [line.strip() for line in _COLOUR.sub("", log).splitlines()]
    lines = [line for line in lines if re.search(r"\w", line) and not _CHATTER.match(line)]
    return sorted({_steady(line) for line in [*filter(_TELLING.search, lines), *lines[-1:]]})


def tail_signature(log: str) -> str:
    return fingerprint(essence(log))[:8]


def covers(log: str, lines: tuple[str, ...]) -> bool:
    """Whether those lines all count in the log's hash."""
    return {_steady(line.strip()) for line in lines} <= {*essence(log)}


def _steady(line: str) -> str:
    for placeholder, pattern in _PATTERNS.items():
        line = re.sub(pattern, placeholder, line)
    return " ".join(line.split())
