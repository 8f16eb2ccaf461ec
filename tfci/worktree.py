"""A Worktree: the files that a run uses, in the user's checkout or in a private clone."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from tfci.config.project import Project
from tfci.util.errors import TfciError
from tfci.util.masking import Secrets

if TYPE_CHECKING:  # `tfci env` needs none of these
    from tfci.config.jobs import JobsFile
    from tfci.model.plan import NeededArtifact, Source
    from tfci.source.clone import Clone
    from tfci.source.git import Repository
    from tfci.source.snapshot import Snapshot
    from tfci.source.status import Status


class Worktree(Struct, frozen=True, dict=True):
    project: Project
    snapshot: "Snapshot | None" = None  # what its files were when a Plan was made of them
    is_private: bool = False  # whether only tfci writes there, so that the snapshot stays true
    needed: "Mapping[NeededArtifact, Path]" = {}
    foreign_pack: Path | None = None  # git objects that came with the original of a replay
    frozen: Path | None = None  # a copy of the snapshot's files, which steps get a copy of
    copy: Path | None = None  # where steps run in place of the repository's own folder
    mirror: "Repository | None" = None  # a private clone's, which has all the history
    downloads: tuple[Path, ...] = ()  # folders with the bodies of a replay's recorded answers

    @classmethod
    def of_clone(cls, project: Project, clone: "Clone") -> "Worktree":
        from tfci.source.snapshot import Snapshot

        worktree = cls(project, Snapshot(clone.source), is_private=True, mirror=clone.mirror)
        vars(worktree)["repository"] = clone.repository
        return worktree

    @cached_property
    def repository(self) -> "Repository | None":
        from tfci.source.git import Repository

        return Repository.containing(self.project.root)

    @cached_property
    def jobs(self) -> "JobsFile":
        from tfci.config.jobs import load_jobs

        return load_jobs(self.to_plan_from)

    @property
    def to_plan_from(self) -> Project:
        return Project(self.frozen / self.root) if self.frozen else self.project

    @property
    def top(self) -> Path:
        return self.repository.top if self.repository else self.project.root

    @property
    def root(self) -> str:
        """The project's folder within the repository."""
        return self.project.root.relative_to(self.top).as_posix()

    @property
    def source(self) -> "Source":
        assert self.snapshot
        return self.snapshot.source

    def with_snapshot(self, secrets: Secrets) -> "Worktree":
        """Of the files as they are now, less those that have one of the secrets."""
        from tfci.source.snapshot import take_snapshot

        if self.is_private or self.frozen:
            return self
        status = self._started.pop() if self._started else None
        return self.but(snapshot=take_snapshot(self.repository, secrets, status))

    def start_status(self) -> None:
        """For the next snapshot, which then counts as taken now."""
        from tfci.source.status import Status

        with suppress(TfciError):  # whatever needs the repository raises it again
            self._started.extend([Status(self.repository)] if self.repository else [])

    def may_track(self, folder: Path) -> bool:
        """False if the status that has started shows that git tracks nothing in there."""
        is_covered = self._started and folder.parent == self.top and not (folder / ".git").exists()
        return not is_covered or folder.name in self._started[0].listing()

    @cached_property
    def _started(self) -> "list[Status]":
        return []  # which the copies of a Worktree share, so that it serves only once

    def but(self, **changes: Any) -> "Worktree":
        """Unlike `replace`, it keeps what was read already."""
        changed = replace(self, **changes)
        vars(changed).update(vars(self))
        return changed
