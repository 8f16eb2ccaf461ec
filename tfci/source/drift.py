"""How a checkout has changed since its snapshot, even if the change was undone again."""

from pathlib import Path
from stat import S_ISDIR

from msgspec import Struct

from tfci.model.plan import Source
from tfci.model.record import Drift
from tfci.source.git import Repository
from tfci.source.snapshot import Snapshot
from tfci.source.status import read_status
from tfci.util import files

MAX_PATHS = 100
_GITS_PRECISION = 2 * 10**9  # it compares times in whole seconds
# It would write into the repository.
_WITHOUT_LFS = (
    "-c",
    "filter.lfs.process=",
    "-c",
    "filter.lfs.clean=",
    "-c",
    "filter.lfs.required=0",
)


def drift_since(snapshot: Snapshot, repository: Repository | None) -> Drift | None:
    if repository is None:
        return None
    found = _Comparison(snapshot)
    found.edited |= {path for path, was in snapshot.stamps.items() if files.stamp(path) != was}
    head = found.compare(repository, snapshot.source)
    is_moved = head != snapshot.source.commit
    if not (is_moved or found.edited or found.created):
        return None
    edited, created = (
        tuple(sorted(path.relative_to(repository.top).as_posix() for path in paths)[:MAX_PATHS])
        for paths in (found.edited, found.created - found.edited)
    )
    return Drift(head=(head or "no commit") if is_moved else None, edited=edited, created=created)


class _Comparison(Struct):
    snapshot: Snapshot
    edited: set[Path] = set()
    created: set[Path] = set()

    def compare(self, repository: Repository, source: Source) -> str | None:
        """Returns the commit that it is at now."""
        top, index = repository.top, files.status_if_any(repository.git_dir / "index")
        # Git finds the touched files faster, unless its index has been told of them.
        is_settled = index and index.st_ctime_ns < self.snapshot.taken - _GITS_PRECISION
        touched = (*_WITHOUT_LFS, "diff-files", "--name-only", "--ignore-submodules=all")
        suspects, untracked, head = (
            repository.start(*(touched if is_settled else ("ls-files",)), "-z"),
            repository.start("ls-files", "-z", "--others", "--exclude-standard"),
            repository.start("rev-parse", "--quiet", "--verify", "HEAD", check=False),
        )
        nested = {top / each.path: each.source for each in source.submodules}
        known = {*self.snapshot.stamps, *nested}
        names = suspects().split("\0")[:-1]
        self.edited |= {top / name for name in names if self._is_written(f"{top}/{name}")}
        self.created |= {top / name for name in untracked().split("\0")[:-1]} - known
        if names:  # for what was removed or moved, or only got another mode
            changed = {
                top / c.path for c in read_status(repository).changes if c.kind != "untracked"
            }
            self.edited |= changed - known
        for folder, its_source in nested.items():
            inner = repository.nested_at(folder)
            if inner is None or self.compare(inner, its_source) != its_source.commit:
                self.edited.add(folder)
        return head().strip() or None

    def _is_written(self, path: str) -> bool:
        status = files.status_if_any(path)
        if status is None or S_ISDIR(status.st_mode):
            return False
        # The second time is the kernel's alone, so a date in the future does not count.
        return min(status.st_mtime_ns, status.st_ctime_ns) >= self.snapshot.taken
