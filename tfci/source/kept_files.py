"""Keeping a private clone's files from one run to the next, as far as they are still right."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from tfci.model.git_state import Layout
from tfci.model.plan import Source
from tfci.source.git import Repository
from tfci.source.packs import MIRRORS
from tfci.util import files
from tfci.util.fingerprint import fingerprint


class KeptFiles(Struct, frozen=True):
    """Git rewrites each file that does not match the index with which it was written."""

    clone: Repository
    source: Source
    layout: Layout

    @contextmanager
    def reused(self) -> Iterator[None]:
        """The block writes the tree."""
        top, index = self.clone.top, self.clone.git_dir / "index"
        names = self.clone.git("ls-tree", "-rz", "--name-only", str(self.source.tree)).split("\0")
        # Git would not notice that the same blobs are to be written in another form.
        rules = [f"{self.source.tree}:{n}" for n in names if n.endswith(".gitattributes")]
        form = fingerprint(self.layout, self.clone.git("rev-parse", *rules) if rules else "")
        folder = self.clone.git_dir / MIRRORS / "kept"
        if (folder / form).exists():
            (folder / form).rename(index)
            mode, written = 0o777 & ~self.layout.umask, index.stat().st_mtime_ns
            _Pruning({*names}, _folders_of(names), mode, written).prune(str(top), "")
        else:
            files.remove_all_but(top, ".git")
        files.make_empty(folder)
        yield
        with files.replacing(folder / form) as draft:
            shutil.copy2(index, draft)  # with its time, by which git knows which entries to doubt


def _folders_of(names: Collection[str]) -> set[str]:
    folders = {name.rpartition("/")[0] for name in names}
    level = folders
    while level := {name.rpartition("/")[0] for name in level} - folders:
        folders = folders | level
    return folders


class _Pruning(Struct, frozen=True):
    """Removing whatever else the last run's steps left."""

    names: set[str]
    folders: set[str]
    mode: int  # of a folder
    written: int  # when the index was, in nanoseconds

    def prune(self, path: str, prefix: str) -> None:
        # Git compares whole seconds, and would miss a chmod of a file that it had just written.
        is_recent = os.lstat(path).st_mtime_ns > self.written - 10**9
        os.chmod(path, self.mode)  # noqa: PTH101 (quicker)
        for entry in list(os.scandir(path)):
            name = prefix + entry.name
            if not entry.is_dir(follow_symlinks=False):
                is_touched = is_recent and os.lstat(entry).st_ctime_ns > self.written
                if is_touched or name not in self.names:
                    os.unlink(entry)  # noqa: PTH108
            elif name in self.folders:
                self.prune(entry.path, f"{name}/")
            elif name != ".git":
                files.remove(Path(entry))
