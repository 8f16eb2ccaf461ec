"""Making git objects from a checkout's files, in a temporary folder and not in its repository."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from tfci.source.git import Entry, Repository, lfs_elsewhere


class ScratchObjects(ExitStack):
    """It makes its folder only once it is used."""

    def __init__(self, repository: Repository) -> None:
        super().__init__()
        self.repository = repository

    @cached_property
    def _folder(self) -> Path:
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (folder / "objects/info").mkdir(parents=True)
        borrowed = bytes(self.repository.common_dir / "objects")
        (folder / "objects/info/alternates").write_bytes(borrowed + b"\n")
        return folder

    @property
    def _env(self) -> dict[str, str]:
        folder = self._folder
        return {"GIT_INDEX_FILE": f"{folder}/index", "GIT_OBJECT_DIRECTORY": f"{folder}/objects"}

    def git(self, *arguments: str, stdin: str = "") -> str:
        # A split index would put its shared half into the user's repository.
        settings = ("core.splitIndex=false", "core.safecrlf=false", "core.looseCompression=0")
        options = [word for each in settings for word in ("-c", each)]
        elsewhere = lfs_elsewhere(self._folder)
        return self.repository.git(*options, *elsewhere, *arguments, stdin=stdin, env=self._env)

    def pack(self, objects: str) -> bytes:
        return self.repository.pack(objects, self._env)

    def entries(self, tree: str | None) -> dict[str, Entry]:
        return self.repository.entries(tree, self._env) if tree else {}

    def write_tree(self, base: str | None, paths: Sequence[str]) -> str:
        """The base, with those paths as they are in the checkout."""
        present = [path for path in paths if _can_be_added(self.repository.top, path)]
        gone = sorted({*paths} - {*present})
        self.git("read-tree", base or "--empty")
        for options, names in (
            (("--force-remove",), gone),
            (("--add", "--remove", "--replace"), present),
        ):
            listed = "".join(f"{path}\0" for path in names)
            self.git("update-index", *options, "-z", "--stdin", stdin=listed)
        return self.git("write-tree").strip()

    def add_unconverted(self, paths: Sequence[str]) -> list[str]:
        """Returns the blobs' ids."""
        quoted = (p.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") for p in paths)
        listed = "".join(f'"{each}"\n' for each in quoted)
        ask = ("hash-object", "-w", "--no-filters", "--stdin-paths")
        return self.git(*ask, stdin=listed).split() if paths else []


def _can_be_added(top: Path, name: str) -> bool:
    """False for what is gone, also if a folder took its place or a link took its folder's."""
    path = top / name
    if path.parent != path.parent.resolve():
        return False
    return path.is_symlink() or path.is_file() or os.path.lexists(path / ".git")
