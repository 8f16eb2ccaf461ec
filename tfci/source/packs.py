"""Reading the store's packs: the git objects that no remote has."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tfci.model.errors import UsageError
from tfci.model.plan import Source
from tfci.source.git import GitError, Repository


@contextmanager
def scratch_repository(packs: Sequence[Path], like: str) -> Iterator[Repository]:
    with tempfile.TemporaryDirectory() as folder:
        repository = Repository.create(Path(folder), Path(folder, ".git"), like)
        for pack in packs:
            try:
                repository.add_pack(pack)
            except GitError as error:
                raise UsageError(
                    f"the recorded source is damaged: {pack}: {error.complaint}",
                    "get the bundle again, or give the run's repro line.",
                ) from None
        yield repository


def gather(source: Source, packs: Sequence[Path], folder: Path) -> Path | None:
    """Writes one pack with this source's objects and no other run's, if there are any."""
    if not packs or source.tree is None:
        return None
    with scratch_repository(packs, source.tree) as repository:
        tips: list[str] = []
        for each in source.with_submodules():
            tips += held_history(repository, each.commit) if each.commit else []
            tips += [each.tree] if each.tree and repository.has(each.tree) else []
        if not tips:
            return None
        options = ("--objects", "--no-walk", "--missing=allow-any", "--stdin")
        objects = repository.git("rev-list", *options, stdin="\n".join([*tips, ""]))
        gathered = folder / "gathered.pack"
        repository.write_pack(objects, gathered)
    return gathered


def held_history(repository: Repository, commit: str) -> dict[str, list[str]]:
    """The parents of the commit and of each ancestor, as far back as the repository has them."""
    listing = repository.git("cat-file", "--batch-all-objects", "--batch-check", "--unordered")
    held = set(re.findall(r"(?m)^(\w+) commit ", listing))
    raw = repository.git("cat-file", "--batch=%(objectname)", stdin="\n".join([*held, ""]))
    headers = re.findall(r"(?m)^([0-9a-f]{40,64})\ntree \w+\n((?:parent \w+\n)*)", raw)
    parents = {name: lines.split()[1::2] for name, lines in headers if name in held}
    history: dict[str, list[str]] = {}
    waiting = [commit]
    while waiting:
        if (name := waiting.pop()) in parents and name not in history:
            history[name] = parents[name]
            waiting += parents[name]
    return history
