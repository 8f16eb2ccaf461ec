"""Where tfci keeps things on this machine."""

import os
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from tfci.util import files


def user_folder(variable: str, default: str) -> Path:
    """tfci's part of an XDG base folder, whose specification ignores relative paths."""
    configured = Path(os.environ.get(variable, ""))
    return ((configured if configured.is_absolute() else Path.home() / default) / "tfci").resolve()


class Cache(Struct, frozen=True):
    """Everything that tfci can download or build again. All of a user's checkouts share it."""

    folder: Path

    @classmethod
    def of_user(cls) -> "Cache":
        return cls(user_folder("XDG_CACHE_HOME", ".cache"))

    @property
    def packages(self) -> Path:
        return self.folder / "packages"

    @property
    def wheels(self) -> Path:
        return self.packages / "pypi"

    @property
    def repodata(self) -> Path:
        return self.folder / "repodata"

    @property
    def toolchains(self) -> Path:
        return self.folder / "toolchains"

    @property
    def builds(self) -> Path:
        """What build tools keep between runs."""
        return self.folder / "bazel"

    @property
    def foreign_builds(self) -> Path:
        """Apart, so that untrusted code cannot plant results for the user's own builds."""
        return self.folder / "foreign-bazel"

    @property
    def clones(self) -> Path:
        return self.folder / "clones"

    @property
    def bundles(self) -> Path:
        return self.folder / "bundles"

    @property
    def dashboards(self) -> Path:
        return self.folder / "dashboards"

    @property
    def slots(self) -> Path:
        return self.folder / "slots"

    @property
    def in_use(self) -> Path:
        return self.folder / "in-use"

    def use(self) -> BinaryIO:
        """Keeps `tfci clean` off the shared parts until the returned file is closed."""
        files.make_ignored(self.folder, 0o700)
        return files.lock(self.in_use, shared=True)

    def hold_bundles(self) -> None:
        files.make_ignored(self.folder, 0o700)
        files.hold(self.bundles)
