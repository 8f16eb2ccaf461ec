"""The lines in which two trees differ, for a comparison."""

import functools
import re
from typing import NamedTuple

from tfci.source.git import GitError, Repository

DEFAULT_DIFF_LINES = 400
_LONGEST_LINE = 300
_MOST_FILES = 50
# A larger file counts as binary, so that git never prints much.
_SETTINGS = ("-c", "core.bigFileThreshold=512k", "-c", "core.quotePath=false")
_DIFF = (
    *_SETTINGS,
    "--literal-pathspecs",
    "diff-tree",
    "-r",
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
)


class Patch(NamedTuple):
    files: list[tuple[str, list[str]]]  # each path with its hunks' lines
    left_out: int  # files that are binary, or that did not fit


@functools.lru_cache(maxsize=256)  # the runs of one commit share the work
def changed_lines(git: Repository, a: str, b: str, most: int) -> Patch | None:
    """Whole files, the smallest change first, with up to `most` lines added and removed."""
    try:
        rows = git.git(*_DIFF, "-z", "--numstat", a, b, "--").split("\0")[:-1]
        counts = (row.split("\t", 2) for row in rows)
        sizes = sorted((int(new) + int(old), path) for new, old, path in counts if new != "-")
        chosen: list[str] = []
        for size, path in sizes:
            if 0 < size <= most and len(chosen) < _MOST_FILES:
                chosen.append(path)
                most -= size
        files = [(path, _hunks(git.git(*_DIFF, "-p", a, b, "--", path))) for path in sorted(chosen)]
    except GitError:  # it lacks one of the trees
        return None
    return Patch(files, len(rows) - len(files))


def _hunks(patch: str) -> list[str]:
    start = re.search(r"(?m)^@@ ", patch)
    lines = patch[start.start() :].split("\n")[:-1] if start else []
    return [line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in lines]
