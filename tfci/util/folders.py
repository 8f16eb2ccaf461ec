"""Where tfci keeps things on this machine."""

import os
from pathlib import Path
from typing import BinaryIO

from tfci.util import files


def user_folder(variable: str, default: str) -> Path:
    """tfci's part of an XDG base folder, whose specification ignores relative paths."""
    configured = Path(os.environ.get(variable, ""))
    return ((configured if configured.is_absolute() else Path.home() / default) / "tfci").resolve()


class Cache:
    """Everything that tfci can download or build again. All of a user's checkouts share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.packages = folder / "packages"
        self.wheels = self.packages / "pypi"
        self.repodata = folder / "repodata"
        self.toolchains = folder / "toolchains"
        self.builds = folder / "bazel"  # what build tools keep between runs
        # Apart, so that untrusted code cannot plant results for the user's own builds.
        self.foreign_builds = folder / "foreign-bazel"
        self.downloads = folder / "downloads"  # what steps got, each named by its hash
        self.images = folder / "images"  # what tfci has found out about each
        self.clones = folder / "clones"
        self.bundles = folder / "bundles"
        self.dashboards = folder / "dashboards"
        self.slots = folder / "slots"
        self.staged = folder / "staged"  # only a lock for each commit whose staging is in use
        self.workers = folder / "workers"  # what each is known to have
        # On a worker: what users' machines have sent, and the copies of tfci that they put here.
        self.received = folder / "received"
        self.installed = folder / "installed"
        self.in_use = folder / "in-use"

    @classmethod
    def of_user(cls) -> "Cache":
        return cls(user_folder("XDG_CACHE_HOME", ".cache"))

    def use(self) -> BinaryIO:
        """Keeps `tfci clean` off the shared parts until the returned file is closed."""
        files.make_ignored(self.folder, 0o700)
        return files.lock(self.in_use, shared=True)

    def hold_bundles(self) -> None:
        files.make_ignored(self.folder, 0o700)
        files.hold(self.bundles)
