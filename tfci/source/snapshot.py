"""The exact tree that a run builds: its commit, with uncommitted and untracked changes."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from tfci.model.phrases import first_few
from tfci.model.plan import Change, Omission, Source, Submodule
from tfci.source.git import Repository
from tfci.source.layout import ExtraFiles, read_layout
from tfci.source.scratch import ScratchObjects
from tfci.source.status import Status
from tfci.util import files
from tfci.util.errors import UsageError
from tfci.util.masking import Secrets

MAX_CHANGES_MB = 100

_WHY_OMITTED = {
    "size": f"uncommitted changes are limited to {MAX_CHANGES_MB} MB",
    "secret": "a secret's value is in there",
    "unreadable": "tfci cannot read that as a file or a repository with a commit",
}


class Snapshot(Struct, frozen=True):
    source: Source
    packs: dict[str, bytes] = {}  # the objects of its changes, by the name of each pack
    # For telling later whether the files are still those: when it began, in nanoseconds, and
    # the files that git cannot compare with its index.
    taken: int = 0
    stamps: dict[Path, files.Stamp | None] = {}
    extras: ExtraFiles = field(default_factory=ExtraFiles)


def take_snapshot(
    repository: Repository | None, secrets: Secrets, status: Status | None = None
) -> Snapshot:
    if repository is None:
        return Snapshot(Source())
    status = status or Status(repository)
    snapshot = Snapshot(Source(), taken=status.started)
    return replace(snapshot, source=_describe(repository, status, snapshot, secrets))


def _describe(
    repository: Repository, status: Status, snapshot: Snapshot, secrets: Secrets
) -> Source:
    """It adds to the snapshot's tables and lists."""
    source = status.source()
    nested = _nested_repositories(
        repository, [*status.edited_within, *(c.path for c in source.changes)]
    )
    for name in {*status.overlooked, *(each.path for each in source.changes)} - nested.keys():
        snapshot.stamps[repository.top / name] = files.stamp(repository.top / name)
    submodules = [
        Submodule(path=path, source=_describe(each, Status(each), snapshot, secrets))
        for path, each in nested.items()
    ]
    submodules = [each for each in submodules if each.source.commit]
    changes = _within_limits(repository.top, source.changes, submodules, secrets)
    kept = [change.path for change in changes if not change.omitted]
    source = replace(
        source,
        refs=status.refs(source, lambda text: _is_secret(text, secrets)),
        subject=source.subject and secrets.mask(source.subject),
        # With a reference in it, it would be no branch's name.
        branch=None if _is_secret(source.branch or "", secrets) else source.branch,
        commit_tree=source.tree if changes else None,
        changes=tuple(changes),
        submodules=tuple(submodules),
    )
    with ScratchObjects(repository) as objects:
        if kept:
            base, source = source.tree, replace(source, tree=objects.write_tree(source.tree, kept))
            new = objects.git(
                "rev-list", "--objects", str(source.tree), *[f"^{base}"] * bool(base), "--"
            )
            snapshot.packs[source.changes_pack] = objects.pack(new)
        layout = read_layout(source, status, objects, snapshot.extras)
        if layout.objects:
            snapshot.packs[layout.pack] = objects.pack("".join(f"{e}\n" for e in layout.objects))
    return replace(source, layout=layout)


def omissions(source: Source, prefix: str = "") -> Iterator[str]:
    """A warning for each reason that kept files out of the snapshot."""
    for reason, why in _WHY_OMITTED.items():
        paths = [prefix + change.path for change in source.changes if change.omitted == reason]
        if paths:
            yield (
                f"the record leaves out {first_few(paths)}: {why}. "
                "The run still sees everything; list in .gitignore what it does not need."
            )
    for submodule in source.submodules:
        yield from omissions(submodule.source, f"{prefix}{submodule.path}/")


def for_a_worker(snapshot: Snapshot) -> tuple[Source, list[str]]:
    """A worker gets only what is recorded. Gives the source as it is there, and warnings."""
    source, warnings = snapshot.source, []
    if filtered := [each.name for each in snapshot.extras.filtered]:
        warnings.append(
            f"a worker gets {first_few(filtered)} as git stores it, without its filter."
        )
    for prefix, each in source.by_path().items():
        for change in (change for change in each.changes if change.omitted):
            what = (
                f"a worker does not get {prefix}{change.path}: {_WHY_OMITTED[str(change.omitted)]}"
            )
            if change.kind != "untracked":
                raise UsageError(what, "undo that change, or commit it.")
            warnings.append(f"{what}.")

    def without_omitted(_path: str, each: Source) -> Source:
        kept = tuple(change for change in each.changes if not change.omitted)
        return replace(each, changes=kept, commit_tree=each.commit_tree if kept else None)

    return source.edited(without_omitted), warnings


def _nested_repositories(repository: Repository, paths: list[str]) -> dict[str, Repository]:
    if (repository.top / ".gitmodules").exists():
        listed = repository.git(
            "config", "-z", "--file=.gitmodules", "--get-regexp", r"\.path$", check=False
        )
        paths += re.findall(r"\n([^\0]*)\0", listed)
    return {path: nested for path in sorted(set(paths)) if (nested := repository.nested_at(path))}


def _within_limits(
    top: Path, changes: Sequence[Change], submodules: Sequence[Submodule], secrets: Secrets
) -> list[Change]:
    """Marks what cannot be kept. Small files go first, so that one big one costs only itself."""
    submodule_paths = {each.path for each in submodules}
    sizes = {change.path: _file_size(top / change.path) for change in changes}
    room = MAX_CHANGES_MB << 20
    marked = {}
    for change in sorted(changes, key=lambda each: sizes[each.path] or 0):
        path, size = top / change.path, sizes[change.path]
        name = change.path if change.kind in ("added", "untracked") else ""
        if _is_secret(name + (f"\0{path.readlink()}" if path.is_symlink() else ""), secrets):
            change = _omit(change, "secret")
        elif size is None:
            if path.is_dir() and not path.is_symlink() and change.kind == "untracked":
                change = change if change.path in submodule_paths else _omit(change, "unreadable")
        elif size > room:
            change = _omit(change, "size")
        elif not os.access(path, os.R_OK):
            change = _omit(change, "unreadable")
        elif secrets.appear_in(_contents(path)):
            change = _omit(change, "secret")
        else:
            room -= size
        marked[change.path] = change
    return [marked[change.path] for change in changes]


def _is_secret(name: str, secrets: Secrets) -> bool:
    data = os.fsencode(name)
    return secrets.appear_in(data) and secrets.without_short_ones().appear_in(data)


def _contents(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:  # another run's step has just removed it
        return b""


def _omit(change: Change, reason: Omission) -> Change:
    return replace(change, omitted=reason)


def _file_size(path: Path) -> int | None:
    """None for anything but a plain file."""
    status = files.status_if_any(path)
    return status.st_size if status and stat.S_ISREG(status.st_mode) else None
