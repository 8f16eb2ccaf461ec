"""Where a replay's files are: a private clone of the recorded source, or of the user's own."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.config.project import Project
from tfci.model.plan import Source
from tfci.model.reporter import Reporter
from tfci.replay.adapt import ReplayOptions
from tfci.replay.caller import Home
from tfci.replay.original import Original
from tfci.run.site import keep_snapshot
from tfci.source import clone, packs
from tfci.source.git import Repository
from tfci.source.snapshot import snapshot
from tfci.source.status import read_status
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint


class Files(Struct, frozen=True):
    project: Project
    repository: Repository | None
    source: Source
    pack: Path | None  # what no remote has of it


@contextmanager
def reserved_clone(home: Home, original: Original | None) -> Iterator[Path]:
    """The one in which a replay of that run would be, or of any of the user's own."""
    home.store.hold()
    with home.cache.use(), clone.free_clone(home.cache, _family(home, original)) as top:
        yield top


def _family(home: Home, original: Original | None) -> str:
    """Foreign code never shares a clone, and so a sandbox, with the user's own."""
    whose = ("foreign", original.recipe.source.remote) if original and original.foreign else ()
    return fingerprint(home.store.folder, *whose)


class Workplace:
    def __init__(
        self, original: Original, home: Home, reporter: Reporter, choices: ReplayOptions
    ) -> None:
        here, self._rebuild = choices.here, choices.rebuild
        if here and home.project is None:
            raise UsageError("--here needs a checkout", "run this in the project's folder.")
        self._original = original
        self._home = home
        self._reporter = reporter
        self._copied = home.checkout if here else None
        # Outside git there is nothing to clone, so --here runs in the project itself.
        self.in_place = home.project if here and not home.checkout else None
        self.root = home.root if here else original.recipe.root
        self._family = _family(home, original)
        if self._rebuild:
            self._family += f"-{self._rebuild.name}"
        self._given = choices.clone
        self._top = choices.clone or clone.clone_folder(home.cache, self._family)

    @property
    def project(self) -> Project:
        return self.in_place or Project(self._top / self.root)

    def expected_source(self) -> Source:
        if self._copied:
            return replace(read_status(self._copied), tree=None)
        return Source() if self.in_place else self._original.recipe.source

    @contextmanager
    def reserved(self) -> Iterator[None]:
        cache, given = self._home.cache, self._given
        free = nullcontext(given) if given else clone.free_clone(cache, self._family)
        with cache.use(), free as self._top:
            yield

    @contextmanager
    def filled(self) -> Iterator[Files]:
        """Only while it is reserved."""
        with tempfile.TemporaryDirectory() as scratch:
            if self.in_place:
                yield Files(self.in_place, None, Source(), None)
            else:
                yield self._check_out(Path(scratch))

    def _check_out(self, scratch: Path) -> Files:
        source, candidates = self._original.recipe.source, self._original.packs()
        if self._copied:
            source, candidates = self._snapshot(self._copied, scratch)
        pack = packs.PackReader(scratch).gather(source, candidates)
        checkout = self._home.checkout
        repository, source = clone.check_out(self._top, source, pack, checkout, self._reporter)
        if self._rebuild:
            self._rebuild.vary(self._top)
        root = self.project.root
        if not root.is_dir() or root.resolve() != root:
            raise UsageError(
                f"the replayed tree has no folder '{self.root}' for the project",
                "check that the commit is one of this project's.",
            )
        return Files(self.project, repository, source, pack)

    def _snapshot(self, checkout: Repository, scratch: Path) -> tuple[Source, list[Path]]:
        """A copy of the checkout, so that its ignored files stay out and it stays as it is."""
        source, store = snapshot(checkout, scratch, self._home.secrets), self._home.store
        for warning in keep_snapshot(checkout, source, scratch, store):
            self._reporter.warning(warning)
        for each in source.with_submodules():
            if paths := [change.path for change in each.changes if change.omitted]:
                self._reporter.warning(
                    f"--here goes without your changes to {', '.join(paths)}: "
                    "they are too big to record, unreadable, or hold a secret."
                )
        return source, store.packs(source)
