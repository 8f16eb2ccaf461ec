"""A run's uncommitted changes, file by file, and putting some of them on another commit."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.plan import Change, Source, Submodule
from tfci.source.git import Entry, GitError, Repository
from tfci.source.status import with_commit
from tfci.util.errors import UsageError

_ABSENT, _GITLINK, _PLAIN_FILES = "000000", "160000", ("100644", "100755")


class Patch(Struct, frozen=True):
    change: Change
    old: Entry | None
    new: Entry | None
    submodule: Submodule | None = None  # with all of its own changes


def patches_of(repository: Repository, source: Source) -> dict[str, Patch]:
    """By path. `repository` has the source's objects."""
    patches = {}
    if source.changes:
        base = source.commit_tree or repository.git("mktree").strip()
        options = ("-r", "-z", "--ignore-submodules=none")
        listed = repository.git("diff-tree", *options, base, str(source.tree), "--").split("\0")
        recorded = {change.path: change for change in source.changes}
        for facts, path in zip(listed[:-1:2], listed[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = facts.lstrip(":").split()
            old = Entry(old_mode, old_id) if old_mode != _ABSENT else None
            new = Entry(new_mode, new_id) if new_mode != _ABSENT else None
            change = recorded.get(path) or Change(path=path, kind="modified")
            patches[path] = Patch(change, old, new)
    for each in source.submodules:
        if each.path in patches:
            patches[each.path] = replace(patches[each.path], submodule=each)
        elif any(nested.changes for nested in each.source.with_submodules()):
            entry = Entry(_GITLINK, str(each.source.commit))
            patches[each.path] = Patch(Change(path=each.path, kind="modified"), entry, entry, each)
    return patches


def patched(
    clone: Repository,
    source: Source,
    patches: Sequence[Patch],
    submodules: Sequence[Submodule],
    packs: Path,
) -> Source:
    """The commit of `source`, with the patches and those of the submodules that it has.

    Its new objects go into `packs`, as a snapshot's do.
    """
    if source.commit:
        source = with_commit(source, clone, source.commit)
    base = source.tree or clone.git("mktree").strip()
    entries = clone.entries(base)
    changed = {}
    for patch in patches:
        path = patch.change.path
        if (merged := _merged(clone, entries.get(path), patch)) != entries.get(path):
            changed[path] = merged, patch.change
    tree = _write_tree(clone, base, {path: entry for path, (entry, _) in changed.items()})

    held = {patch.change.path: patch.submodule for patch in patches}
    present = {}
    for each in submodules:
        entry = changed[each.path][0] if each.path in changed else entries.get(each.path)
        if entry and entry.mode == _GITLINK:
            committed = replace(each, source=Source(remote=each.source.remote, commit=entry.id))
            present[each.path] = held.get(each.path) or committed
    result = replace(
        source,
        tree=tree,
        commit_tree=source.tree if changed else None,
        changes=tuple(changed[path][1] for path in sorted(changed)),
        submodules=tuple(present.values()),
    )
    if changed:
        objects = clone.git("rev-list", "--objects", tree, f"^{base}", "--")
        (packs / result.changes_pack).write_bytes(clone.pack(objects))
    return result


def _merged(clone: Repository, ours: Entry | None, patch: Patch) -> Entry | None:
    """Not the patched file as a whole, which would bring along what commits did to it."""
    old, new = patch.old, patch.new
    if ours in (old, new) or patch.submodule:
        return new
    conflict = UsageError(
        f"the uncommitted change to {patch.change.path} conflicts with this commit",
        "commit the change, so that it has a place in the history.",
    )
    if not (ours and old and new) or any(e.mode not in _PLAIN_FILES for e in (ours, old, new)):
        raise conflict
    with tempfile.TemporaryDirectory() as scratch:
        sides = [Path(scratch, name) for name in ("ours", "old", "new")]
        for path, entry in zip(sides, (ours, old, new), strict=True):
            path.write_bytes(os.fsencode(clone.git("cat-file", "blob", entry.id)))
        try:
            clone.git("merge-file", "--quiet", *map(str, sides))
        except GitError:
            raise conflict from None
        blob = clone.git("hash-object", "-w", "--no-filters", str(sides[0])).strip()
    return Entry(ours.mode if new.mode == old.mode else new.mode, blob)


def _write_tree(clone: Repository, base: str, changed: dict[str, Entry | None]) -> str:
    if not changed:
        return base
    gone = Entry("0", "0" * len(base))
    lines = "".join(f"{' '.join(entry or gone)}\t{path}\0" for path, entry in changed.items())
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        clone.git("read-tree", base, env=index)
        clone.git("update-index", "-z", "--index-info", stdin=lines, env=index)
        return clone.git("write-tree", env=index).strip()
