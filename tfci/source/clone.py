"""A private clone at a stable path, which holds any recorded source exactly."""

import itertools
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.git_state import Layout
from tfci.model.plan import Source, Submodule
from tfci.model.reporter import Reporter
from tfci.source.fetch import Fetcher
from tfci.source.git import Repository
from tfci.source.kept_files import KeptFiles
from tfci.source.lfs import LfsObjects
from tfci.source.packs import MIRRORS
from tfci.source.received import Received
from tfci.source.restore_refs import refs_of, restore_refs
from tfci.source.status import with_commit
from tfci.source.write_files import FileWriter
from tfci.source.write_refs import add_settings, lend_objects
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


class Clone(Struct, frozen=True):
    repository: Repository  # made anew each time, with only what the run's had
    mirror: Repository  # it keeps all that was ever fetched, and lends that
    source: Source  # completed, and with the refs that could be had
    lacks: list[str]
    lacks_files: list[str]


class CloneRequest(Struct, frozen=True, kw_only=True):
    source: Source  # without a tree, it means its commit as it is, with all its submodules
    pack: Path | None = None
    like: Source = Source()  # for the refs and the layout that the source does not have
    umask: int | None = None  # in place of the layout's
    days_old: int = 0  # its files
    submodules: bool = True  # whether a source without a tree gets them
    received: Received | None = None  # it has all the objects, so that nothing is fetched
    keeps_files: bool = False  # whether those that are right already stay as they are


def check_out(
    folder: Path, request: CloneRequest, checkout: Repository | None, reporter: Reporter
) -> Clone:
    """Makes `folder` hold the source and nothing else."""
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    # The folders themselves stay, as a warm container and Bazel's server are in them.
    files.remove_all_but(folder / ".git", MIRRORS)
    if not request.keeps_files:
        files.remove_all_but(folder, ".git")
    return _Checkout(folder, request, reporter).fill("", folder / ".git", request.source, checkout)


class _Checkout(Struct):
    _folder: Path
    _request: CloneRequest
    _reporter: Reporter
    _lacks: list[str] = []
    _lacks_files: list[str] = []

    def fill(self, path: str, git_dir: Path, source: Source, checkout: Repository | None) -> Clone:
        """`path` is that of a submodule, with a slash."""
        request, any_id = self._request, source.tree or source.commit or ""
        like = request.like.by_path().get(path, Source())
        source = replace(source, refs=source.refs or like.refs, layout=source.layout or like.layout)
        mirror = self._mirror(path, any_id)
        if request.received:
            request.received.lend_to(mirror)
        known = replace(source, remote=None) if request.received else source
        fetcher = Fetcher(mirror, known, checkout, self._reporter)
        if head := fetcher.obtain(request.pack, check_files=not request.received):
            source = _completed(source, mirror, head)
            source = source if request.submodules else replace(source, submodules=())
        clone = Repository.create(self._folder / path, git_dir, any_id)
        alternates = lend_objects(mirror, clone)
        lacks = restore_refs(clone, mirror, fetcher, source, head)
        self._lacks += (f"in {path}, {each}" if path else each for each in lacks)

        layout = self._layout(source, clone)
        kept = KeptFiles(clone, source, layout) if request.keeps_files and not path else None
        writer = FileWriter(clone, source, layout, kept)
        lost = writer.write(LfsObjects(mirror, clone, checkout, fetcher, head, request.received))
        self._lacks_files += (path + name for name in lost)
        submodules = tuple(
            self._fill_submodule(clone, path, e, checkout) for e in source.submodules
        )
        writer.finish(head, request.days_old)
        if source.refs and source.refs.shallow and head:
            # A step that names an older commit must not find it.
            clone.git("repack", "-a", "-q", "-n", "--window=0")
            alternates.unlink()
        refs = refs_of(clone, replace(source, commit=head))
        source = replace(source, submodules=submodules, refs=refs, layout=layout)
        return Clone(clone, mirror, source, self._lacks, self._lacks_files)

    def _mirror(self, path: str, any_id: str) -> Repository:
        top = self._folder / ".git" / MIRRORS / fingerprint(path, len(any_id))
        mirror = Repository.create(top, top / ".git", any_id)
        # Locks of git's are those of a killed tfci, since this one has the clone to itself.
        for stale in mirror.git_dir.glob("*.lock"):
            stale.unlink(missing_ok=True)
        return mirror

    def _layout(self, source: Source, clone: Repository) -> Layout:
        """If it is not known, LFS files are what they would be in a clone of the user's own."""
        layout = source.layout or Layout(
            lfs=bool(clone.git("config", "filter.lfs.smudge", check=False))
        )
        umask = self._request.umask
        return layout if umask is None else replace(layout, umask=umask)

    def _fill_submodule(
        self, parent: Repository, path: str, submodule: Submodule, checkout: Repository | None
    ) -> Submodule:
        top = parent.top / submodule.path
        if top.resolve() != top or ".git" in Path(submodule.path).parts or top == parent.top:
            raise UsageError(
                f"the submodule '{submodule.path}' is not a folder of the recorded tree",
                "the record is damaged or was tampered with; get it again.",
            )
        nested = checkout.nested_at(submodule.path) if checkout else None
        git_dir = parent.git_dir / "modules" / fingerprint(submodule.path)
        files.make_empty(top)
        filled = self.fill(f"{path}{submodule.path}/", git_dir, submodule.source, nested)
        for name in _names_of(parent, submodule.path):  # or git calls it uninitialised
            url = submodule.source.remote or submodule.path
            add_settings(
                parent, [(f"submodule.{name}.active", "true"), (f"submodule.{name}.url", url)]
            )
        return replace(submodule, source=filled.source)


def _completed(source: Source, mirror: Repository, head: str) -> Source:
    facts = with_commit(source, mirror, head)
    return replace(
        facts,
        commit=source.commit,
        subject=source.subject or facts.subject,
        tree=source.tree or facts.tree,
        submodules=source.submodules if source.tree else tuple(_submodules(mirror, facts)),
    )


def _names_of(parent: Repository, path: str) -> list[str]:
    listed = parent.git("config", "-z", "--blob=:.gitmodules", "--list", check=False)
    return re.findall(rf"submodule\.([^\n\0]+)\.path\n{re.escape(path)}\0", listed)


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
