"""Where a Plan runs: the user's checkout, or a private clone."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tfci.config.workspace import Workspace
from tfci.model.folders import Cache
from tfci.model.plan import Input, Source
from tfci.source.git import Repository
from tfci.source.unpushed import keep_unpushed
from tfci.store.runs import RunFolder, Store


@dataclass(frozen=True)
class Site:
    workspace: Workspace
    repository: Repository | None
    store: Store
    cache: Cache
    changes: Path | None = None  # the packs of a snapshot of this checkout
    foreign_pack: Path | None = None  # git objects that came with the original of a replay
    inputs: Mapping[Input, Path] = field(default_factory=dict)
    output: Path | None = None  # in place of the configured output folder
    keep_warm: bool = True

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
