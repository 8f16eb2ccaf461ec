"""Giving a new repository of tfci's own its refs, its settings and the depth of its history."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from tfci.model.git_state import SYMBOLIC, Refs
from tfci.source.git import Repository


def lend_objects(mirror: Repository, clone: Repository) -> Path:
    """Returns the file that says so. A relative path holds wherever a container sees the clone."""
    file = clone.git_dir / "objects/info/alternates"
    file.write_text(os.path.relpath(mirror.git_dir / "objects", clone.git_dir / "objects"))
    return file


def write_refs(repository: Repository, ids: Mapping[str, str], shallow: Collection[str]) -> None:
    """As files, since git takes seconds to make 10,000 refs."""
    plain = (f"{it} {name}\n" for name, it in sorted(ids.items()) if not it.startswith(SYMBOLIC))
    (repository.git_dir / "packed-refs").write_bytes(os.fsencode("".join(plain)))
    for name, it in ids.items():
        if it.startswith(SYMBOLIC):
            repository.git("symbolic-ref", name, it.removeprefix(SYMBOLIC))
    write_shallow(repository, shallow)


def write_shallow(repository: Repository, commits: Collection[str]) -> None:
    file = repository.git_dir / "shallow"
    file.unlink(missing_ok=True)
    if commits:
        file.write_text("".join(f"{each}\n" for each in sorted(commits)))


def add_settings(repository: Repository, settings: Iterable[tuple[str, str]]) -> None:
    def quoted(text: str) -> str:
        return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))

    with (repository.git_dir / "config").open("ab") as file:
        for key, value in settings:
            section, _, rest = key.partition(".")
            middle, _, name = rest.rpartition(".")
            header = f"{section} {quoted(middle)}" if middle else section
            file.write(os.fsencode(f"[{header}]\n  {name} = {quoted(value)}\n"))


def cuts_for(refs: Refs, head: str | None, mirror: Repository) -> set[str]:
    """The recorded ends of the history. Another commit gets a history of the same depth."""
    cuts = {*mirror.whole_ids(refs.shallow).values()}
    if head is None or head == refs.head or refs.depth is None:
        return cuts
    lines = mirror.git("rev-list", "--parents", f"--max-count={20 * refs.depth}", head, "--")
    parents = {commit: its for commit, *its in map(str.split, lines.splitlines())}
    level, within = {head}, set[str]()
    for _ in range(refs.depth - 1):
        within |= level
        level = {each for commit in level for each in parents.get(commit, ())} - within
        if not level:
            break
    return (cuts - within) | level
