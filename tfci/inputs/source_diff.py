"""How two runs' sources differ, down to the files wherever git still has both trees."""

import functools
from collections.abc import Iterator

from tfci.inputs.difference import Difference
from tfci.model.plan import Source
from tfci.source.git import GitError, Repository

_MOST_COMMITS_LISTED = 10
_STATUS_WORDS = {"A": "only B", "D": "only A"}


@functools.lru_cache(maxsize=256)  # the runs of one commit share the work
def source_differences(a: Source, b: Source, git: Repository | None) -> list[Difference]:
    return list(_compare(a, b, git, "")) if git else []


def _compare(a: Source, b: Source, git: Repository, prefix: str) -> Iterator[Difference]:
    if a.commit != b.commit:
        commits = _commits(a, b, git)
        yield Difference("source", f"{prefix}commit", a.headline, b.headline, details=commits)
    if a.tree != b.tree:
        files = _files(a, b, git)
        yield Difference("source", f"{prefix}files", _describe(a), _describe(b), details=files)
    first, second = ({sub.path: sub.source for sub in each.submodules} for each in (a, b))
    for path in sorted(first.keys() | second.keys()):
        if path in first and path in second:
            yield from _compare(first[path], second[path], git, f"{prefix}{path}: ")
        else:
            then, now = ("checked out" if path in each else None for each in (first, second))
            yield Difference("source", f"{prefix}submodule {path}", then, now)


def _describe(source: Source) -> str | None:
    uncommitted = ", with uncommitted changes" if source.changes else ""
    return source.tree and f"tree {source.tree[:12]}{uncommitted}"


def _commits(a: Source, b: Source, git: Repository) -> tuple[str, ...]:
    options = (f"--max-count={_MOST_COMMITS_LISTED}", "--left-right", "--format=%m%h %s")
    listed = git.git("log", *options, f"{a.commit}...{b.commit}", "--", check=False)
    return tuple(
        f"only {'A' if line[0] == '<' else 'B'}: {line[1:]}" for line in listed.split("\n") if line
    )


def _files(a: Source, b: Source, git: Repository) -> tuple[str, ...]:
    try:
        listed = git.git("diff-tree", "-r", "-z", "--name-status", str(a.tree), str(b.tree), "--")
    except GitError:
        return tuple(
            f"uncommitted in {side}: {change.path}"
            for side, source in (("A", a), ("B", b))
            for change in source.changes
        )
    fields = listed.split("\0")[:-1]
    pairs = zip(fields[::2], fields[1::2], strict=True)
    return tuple(f"{_STATUS_WORDS.get(status, 'changed')}: {path}" for status, path in pairs)
