"""Reading a repository's refs, the depth of its history, and the settings that change them."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tfci.model.git_state import (
    BRANCHES,
    REMOTES,
    SETTING,
    SHORT_ID,
    SYMBOLIC,
    TAGS,
    Ref,
    Refs,
)
from tfci.model.plan import Source
from tfci.source.git import Repository

MAX_LISTED = 100
FEW = 12  # a repro line has room for so many
_SORTS = (BRANCHES, REMOTES, TAGS)
LIST_REFS = (
    "for-each-ref",
    "--format=%(refname) %(objectname) %(*objectname) %(symref) %(creatordate:unix)",
    *(each.rstrip("/") for each in _SORTS),
)
_NEAR = 1000  # commits
_USUAL_BASES = re.compile(
    r"refs/(heads|remotes/(origin|upstream))/(HEAD|main|master|develop|trunk)"
)
_USUAL_SETTINGS = {("core.filemode", "true"), ("core.symlinks", "true"), ("core.abbrev", "7")}
_SMALL_INDEXES = 400_000  # bytes. With fewer objects than that, git abbreviates to 7 digits


class DatedRef(NamedTuple):
    ref: Ref
    time: int

    @property
    def commit(self) -> str:
        return self.ref.commit or self.ref.id


def parse_refs(listing: str) -> list[DatedRef]:
    """What LIST_REFS printed."""
    rows = (line.split(" ") for line in listing.split("\n") if line)
    return [
        DatedRef(
            Ref(name, SYMBOLIC + target if target.startswith(_SORTS) else own, peeled or None),
            int(time or 0),
        )
        for name, own, peeled, target, time in rows
    ]


def nearness(repository: Repository, commit: str | None) -> dict[str, int]:
    """The newest commits of its history, each with its place."""
    ask = ("rev-list", f"--max-count={_NEAR}", str(commit), "--")
    return {each: n for n, each in enumerate(repository.git(*ask).split())} if commit else {}


def describe_refs(
    repository: Repository,
    source: Source,
    found: Sequence[DatedRef],
    settings: Sequence[tuple[str, str]],
) -> Refs:
    """`settings` are the repository's own."""
    shallow = sorted(repository.shallow())
    near = nearness(repository, source.commit) if len(found) + len(shallow) > FEW // 2 else {}
    own = [
        (key, value)
        for key, value in (*settings, *_abbreviation(repository, source, settings))
        if re.fullmatch(SETTING, f"{key}={value}") and (key, value) not in _USUAL_SETTINGS
        if not key.startswith("branch.") or key.rpartition(".")[0] == f"branch.{source.branch}"
    ]
    ordered = _most_wanted_first(found, near, source.branch, dict(own))
    listed, others = ordered[:MAX_LISTED], sorted(ordered[MAX_LISTED:], key=lambda it: it.ref.name)
    listed += [each for each in others if each.ref.id.startswith(SYMBOLIC)]
    shallow.sort(key=lambda commit: near.get(commit, _NEAR))
    return Refs(
        head=source.commit,
        listed=tuple(each.ref for each in listed),
        others="".join(
            f"{ref.id[:SHORT_ID]} {ref.name}\n" for ref, _ in others if SYMBOLIC not in ref.id
        ),
        shallow=(*shallow[:MAX_LISTED], *(each[:SHORT_ID] for each in shallow[MAX_LISTED:])),
        depth=_depth(repository, source.commit, shallow),
        settings=tuple(own),
        newest_tag=max((time for ref, time in found if ref.name.startswith(TAGS)), default=0),
    )


def _abbreviation(
    repository: Repository, source: Source, settings: Sequence[tuple[str, str]]
) -> list[tuple[str, str]]:
    """It grows with the number of objects, and `git describe` shows it."""
    objects = repository.common_dir / "objects"
    size = sum(path.stat().st_size for path in objects.glob("pack/*.idx") if path.exists())
    is_small = size < _SMALL_INDEXES and not (objects / "info/alternates").exists()
    if is_small or not source.commit or "core.abbrev" in dict(settings):
        return []
    short = repository.git("-c", "core.abbrev=auto", "rev-parse", "--short", source.commit)
    return [("core.abbrev", str(len(short.strip())))]


def _depth(repository: Repository, commit: str | None, shallow: Sequence[str]) -> int | None:
    if not (commit and shallow):
        return None
    if commit in shallow:
        return 1
    line = repository.git("rev-list", "--first-parent", commit, "--").split()
    return len(line) if line[-1] in shallow else None


def _most_wanted_first(
    found: Sequence[DatedRef], near: Mapping[str, int], branch: str | None, own: Mapping[str, str]
) -> list[DatedRef]:
    """The usual bases of a comparison, and then each sort in turn, the nearest first."""
    merge = own.get(f"branch.{branch}.merge", "").removeprefix(BRANCHES)
    first = {f"{BRANCHES}{branch}", f"{REMOTES}{own.get(f'branch.{branch}.remote')}/{merge}"}
    first |= {ref.id.removeprefix(SYMBOLIC) for ref, _ in found if ref.id.startswith(SYMBOLIC)}
    sorts: list[Callable[[Ref], object]] = [
        lambda ref: ref.name in first or _USUAL_BASES.fullmatch(ref.name),
        lambda ref: ref.name.startswith(TAGS) and ref.commit,
        lambda ref: ref.name.startswith(TAGS),
        lambda ref: ref.name.startswith(REMOTES),
        lambda ref: True,
    ]
    groups: list[list[DatedRef]] = [[] for _ in sorts]
    for each in sorted(found, key=lambda it: (near.get(it.commit, _NEAR), -it.time, it.ref.name)):
        groups[next(n for n, fits in enumerate(sorts) if fits(each.ref))].append(each)
    in_turns = itertools.chain.from_iterable(itertools.zip_longest(*groups[1:]))
    return [*groups[0], *filter(None, in_turns)]
