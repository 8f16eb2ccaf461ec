"""A private clone at a stable path, which holds any recorded source exactly."""

import itertools
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from tfci.model.plan import Source, Submodule
from tfci.model.reporter import Reporter
from tfci.source.fetch import Fetcher
from tfci.source.git import Repository
from tfci.source.status import with_commit
from tfci.util import files
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint
from tfci.util.folders import Cache


def clone_folder(cache: Cache, family: str, number: int = 0) -> Path:
    return cache.clones / f"{family}-{number}"


@contextmanager
def free_clone(cache: Cache, family: str) -> Iterator[Path]:
    """The folder of the family's first clone that no other tfci is using."""
    for number in itertools.count():
        folder = clone_folder(cache, family, number)
        if lock := files.try_lock(folder.with_suffix(".lock")):
            with lock:
                yield folder
            return


def check_out(
    folder: Path, source: Source, pack: Path | None, checkout: Repository | None, reporter: Reporter
) -> tuple[Repository, Source]:
    """Makes `folder` hold the source and nothing else. Also returns the source, completed.

    A source without a tree means its commit as it is, with all its submodules.
    """
    folder.mkdir(parents=True, exist_ok=True)
    # The folder itself stays, as a warm container and Bazel's server are in it.
    for entry in folder.iterdir():
        if entry.name != ".git":
            files.remove(entry)
    return _Checkout(pack, reporter).fill(folder, folder / ".git", source, checkout)


class _Checkout:
    def __init__(self, pack: Path | None, reporter: Reporter) -> None:
        self._pack = pack
        self._reporter = reporter

    def fill(
        self, top: Path, git_dir: Path, source: Source, checkout: Repository | None
    ) -> tuple[Repository, Source]:
        clone = Repository.create(top, git_dir, source.tree or source.commit or "")
        # Locks of git's are those of a killed tfci, since this one has the clone to itself.
        for stale in (git_dir / "index", *git_dir.glob("*.lock")):
            stale.unlink(missing_ok=True)
        if source.remote:
            clone.git("config", "--", "remote.origin.url", source.remote)
        head = Fetcher(clone, source, checkout, self._reporter).obtain(self._pack)
        if head:
            facts = with_commit(source, clone, head)
            submodules = source.submodules if source.tree else tuple(_submodules(clone, facts))
            tree = source.tree or facts.tree
            facts = replace(facts, commit=source.commit, subject=source.subject or facts.subject)
            source = replace(facts, tree=tree, submodules=submodules)
        _write_files(clone, source, head)
        submodules = tuple(
            self._fill_submodule(clone, each, checkout) for each in source.submodules
        )
        return clone, replace(source, submodules=submodules)

    def _fill_submodule(
        self, parent: Repository, submodule: Submodule, checkout: Repository | None
    ) -> Submodule:
        top = parent.top / submodule.path
        if top.resolve() != top or ".git" in Path(submodule.path).parts or top == parent.top:
            raise UsageError(
                f"the submodule '{submodule.path}' is not a folder of the recorded tree",
                "the record is damaged or was tampered with; get it again.",
            )
        nested = checkout.nested_at(submodule.path) if checkout else None
        git_dir = parent.git_dir / "modules" / fingerprint(submodule.path)
        _, source = self.fill(files.make_empty(top), git_dir, submodule.source, nested)
        return replace(submodule, source=source)


def _write_files(clone: Repository, source: Source, head: str | None) -> None:
    """Leaves `git status` saying what it said in the recorded checkout."""
    branches = clone.git("for-each-ref", "--format=delete %(refname)", "refs/heads")
    clone.git("update-ref", "--no-deref", "--stdin", stdin=branches)
    branch = f"refs/heads/{source.branch or 'main'}"
    if source.branch or not head:
        clone.git("symbolic-ref", "HEAD", branch)
    if head:
        clone.git("update-ref", "--no-deref", branch if source.branch else "HEAD", head)
    clone.git("read-tree", "--reset", "-u", str(source.tree))
    if source.changes:
        clone.git("read-tree", *(["--reset", head] if head else ["--empty"]))
        added = [each.path for each in source.changes if each.kind == "added"]
        listed = "".join(f"{path}\0" for path in added if os.path.isfile(clone.top / path))  # noqa: PTH113
        clone.git("update-index", "--add", "--replace", "-z", "--stdin", stdin=listed)


def _submodules(clone: Repository, source: Source) -> Iterator[Submodule]:
    blob = f"--blob={source.commit}:.gitmodules"
    listed = clone.git("config", "-z", blob, "--list", check=False)
    settings = dict(re.findall(r"submodule\.([^\n]+)\n([^\0]*)\0", listed))
    for key, path in settings.items():
        entry = clone.git("ls-tree", str(source.tree), "--", path) if key.endswith(".path") else ""
        name = key.removesuffix("path")
        if entry.startswith("160000 ") and settings.get(f"{name}update") != "none":
            url = settings.get(f"{name}url")
            if url and url.startswith(("./", "../")) and source.remote:
                host, own_path = re.findall(r"(\w+://[^/]*|[^/]*:|)(.*)", source.remote)[0]
                url = host + posixpath.normpath(f"{own_path}/{url}")
            yield Submodule(path=path, source=Source(remote=url, commit=entry.split()[2]))
