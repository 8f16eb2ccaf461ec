"""Reading the store's packs: the git objects that no remote has."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tfci.model.git_state import TAGS
from tfci.model.plan import Source
from tfci.source.git import GitError, Repository
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint

MIRRORS = "tfci"  # their folder within a private clone's .git

Parents = dict[str, list[str]]  # by commit


class _Contents(NamedTuple):
    parents: Parents
    others: set[str]  # trees, blobs and tags


class PackReader:
    """Repositories in a temporary folder. Many runs can share one, which takes each pack once."""

    def __init__(self, folder: Path, borrowed: Sequence[Repository] = ()) -> None:
        """It also reads the objects of the `borrowed` repositories."""
        self._folder = Path(tempfile.mkdtemp(dir=folder))
        self._borrowed = borrowed
        self._repositories: dict[int, Repository] = {}  # by the length of their ids
        self._added: set[tuple[Repository, Path]] = set()
        self._listed: dict[Repository, _Contents] = {}

    def holding(self, packs: Sequence[Path], like: str) -> Repository:
        """`like` is any object's id."""
        if len(like) not in self._repositories:
            self._repositories[len(like)] = self._create(like)
        repository = self._repositories[len(like)]
        for pack in (each for each in packs if (repository, each) not in self._added):
            try:
                repository.add_pack(pack)
            except GitError as error:
                raise UsageError(
                    f"the recorded source is damaged: {pack}: {error.complaint}",
                    "get the bundle again, or give the run's repro line.",
                ) from None
            self._added.add((repository, pack))
            self._listed.pop(repository, None)
        return repository

    def _create(self, like: str) -> Repository:
        top = self._folder / str(len(like))
        repository = Repository.create(top, top / ".git", like)
        stores = [
            path
            for each in self._borrowed
            for pattern in ("objects", "modules/*/objects", f"{MIRRORS}/*/.git/objects")
            for path in each.common_dir.glob(pattern)
        ]
        (repository.git_dir / "objects/info/alternates").write_bytes(b"\n".join(map(bytes, stores)))
        return repository

    def _contents(self, repository: Repository) -> _Contents:
        if repository not in self._listed:
            self._listed[repository] = _list(repository)
        return self._listed[repository]

    def to_compare(self, a: Source, b: Source, packs: Sequence[Path]) -> Repository | None:
        """None if the two are equal."""
        return None if a.state == b.state else self.holding(packs, a.tree or b.tree or "")

    def history(self, packs: Sequence[Path], source: Source) -> Parents:
        """That of its commit and its tags, as far back as the packs have it."""
        tags = source.refs.listed if source.refs else ()
        waiting = [each.commit or each.id for each in tags if each.name.startswith(TAGS)]
        waiting += [source.commit] if source.commit else []
        like = source.commit or source.tree or ""
        parents = self._contents(self.holding(packs, like)).parents
        history: Parents = {}
        while waiting:
            if (name := waiting.pop()) in parents and name not in history:
                history[name] = parents[name]
                waiting += parents[name]
        return history

    def gather(self, source: Source, packs: Sequence[Path]) -> Path | None:
        """One pack with this source's objects and no other run's, if there are any."""
        if not packs or source.tree is None:
            return None
        repository = self.holding(packs, source.tree)
        tips: list[str] = []
        single: list[str] = []
        held = self._contents(repository).others
        for each in source.with_submodules():
            tips += self.history(packs, each)
            tips += [each.tree] if each.tree and each.tree in held else []
            single += (it for p in (each.refs, each.layout) if p for it in p.objects if it in held)
        if not tips and not single:
            return None
        gathered = self._folder / f"{fingerprint(tips, single, packs)}.pack"
        if not gathered.exists():
            options = ("--objects", "--no-walk", "--missing=allow-any", "--stdin")
            objects = repository.git("rev-list", *options, stdin="\n".join([*tips, ""]))
            objects += "\n".join([*single, ""])
            gathered.write_bytes(repository.pack(objects))
        return gathered


@contextmanager
def pack_reader(borrowed: Sequence[Repository] = ()) -> Iterator[PackReader]:
    with tempfile.TemporaryDirectory() as folder:
        yield PackReader(Path(folder), borrowed)


def _list(repository: Repository) -> _Contents:
    listing = repository.git("cat-file", "--batch-all-objects", "--batch-check", "--unordered")
    held = set(re.findall(r"(?m)^(\w+) commit ", listing))
    raw = repository.git("cat-file", "--batch=%(objectname)", stdin="\n".join([*held, ""]))
    headers = re.findall(r"(?m)^([0-9a-f]{40,64})\ntree \w+\n((?:parent \w+\n)*)", raw)
    parents = {name: lines.split()[1::2] for name, lines in headers if name in held}
    return _Contents(parents, set(re.findall(r"(?m)^(\w+) (?:tree|blob|tag) ", listing)))
