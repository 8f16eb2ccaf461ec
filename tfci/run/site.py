"""Where a Plan runs: the user's checkout, a copy of it, or a private clone."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.config.workspace import Workspace
from tfci.model.plan import NeededArtifact, Source
from tfci.model.reporter import Reporter
from tfci.source.git import Repository
from tfci.source.unpushed import keep_unpushed
from tfci.store.runs import RunFolder, Store
from tfci.util.fingerprint import fingerprint
from tfci.util.folders import Cache


class WorkingCopy(Struct, frozen=True):
    top: Path
    borrowed: tuple[Path, ...]  # the checkout's git objects


class Site(Struct, frozen=True):
    workspace: Workspace
    repository: Repository | None
    store: Store
    cache: Cache
    changes: Path | None = None  # the packs of a snapshot of this checkout
    foreign_pack: Path | None = None  # git objects that came with the original of a replay
    inputs: Mapping[NeededArtifact, Path] = {}
    output: Path | None = None  # in place of the configured output folder
    keep_warm: bool = True
    copy: WorkingCopy | None = None  # where steps run in place of the checkout

    @property
    def top(self) -> Path:
        """The repository's folder, as steps see it."""
        return self.copy.top if self.copy else self._own_top

    @property
    def root(self) -> Path:
        """The project's folder, as steps see it."""
        return self.top / self.workspace.project.root.relative_to(self._own_top)

    @property
    def read_only(self) -> tuple[Path, ...]:
        if self.copy:
            return self.copy.borrowed
        return tuple(self.repository.private_folders()) if self.repository else ()

    @property
    def _own_top(self) -> Path:
        return self.repository.top if self.repository else self.workspace.project.root

    @contextmanager
    def copied(self, output: str, reporter: Reporter) -> Iterator["Site"]:
        """Only while the cache is in use. `output` is the configured output folder."""
        from tfci.source import working_copy
        from tfci.source.clone import free_clone

        top = self._own_top
        kept = os.path.relpath(self.workspace.project.root / output, top)
        with free_clone(self.cache, f"copy-{fingerprint(top)}") as folder:
            with reporter.progress("Updating the working copy"):
                own = working_copy.refresh(folder, top, self.repository, kept)
            needed = own.private_folders() if own else []
            borrowed = tuple(each for each in needed if not each.is_relative_to(folder))
            yield replace(self, copy=WorkingCopy(folder, borrowed))

    def keep_source(self, source: Source, run: RunFolder) -> Iterator[str]:
        """Stores what no remote has of the source, and yields warnings."""
        if self.repository and self.changes:
            yield from keep_snapshot(self.repository, source, self.changes, self.store)
        if self.foreign_pack:
            # Not among the store's own packs, whose names later runs rely on.
            shutil.copyfile(self.foreign_pack, run.source_pack)


def keep_snapshot(repository: Repository, source: Source, changes: Path, store: Store) -> list[str]:
    store.keep_changes(changes)
    return list(keep_unpushed(repository, source, store.commits))
