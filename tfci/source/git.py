"""Running git without writing to the user's repository."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tfci.model.errors import InfrastructureError, UsageError

# Git sets these for its hooks, and they would point every call at one repository.
_LOCATION_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}


@dataclass(frozen=True)
class Repository:
    top: Path
    git_dir: Path
    common_dir: Path  # differs from git_dir in a linked worktree

    @classmethod
    def containing(cls, folder: Path) -> "Repository | None":
        if not any((each / ".git").exists() for each in (folder, *folder.parents)):
            return None
        found = _git(folder, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
        paths = found.split("\n")[:-1]
        if len(paths) != 3:
            raise UsageError(f"the path {folder!r} has a line break", "rename that folder.")
        return cls(*((folder / path).resolve() for path in paths))

    def git(
        self,
        *arguments: str,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        check: bool = True,
    ) -> str:
        return _git(self.top, *arguments, stdin=stdin, env=env, check=check)

    def private_folders(self) -> list[Path]:
        """What git needs to read here beside the work tree, and what a step must not change."""
        folders = [self.top / ".git", self.git_dir, self.common_dir]
        if (self.common_dir / "objects/info/alternates").exists():
            report = self.git("-c", "core.quotePath=false", "count-objects", "--verbose")
            for line in report.splitlines():
                if line.startswith("alternate: "):
                    folders.append(Path(line.removeprefix("alternate: ")))
        return [
            folder
            for folder in dict.fromkeys(folders)
            if not any(other in folder.parents for other in folders)
        ]

    def write_pack(
        self, objects: str, destination: Path, env: Mapping[str, str] | None = None
    ) -> None:
        """Packs the objects that `git rev-list --objects` listed."""
        _git(
            self.top, "pack-objects", "--quiet", "--stdout", stdin=objects, env=env, to=destination
        )


def _git(
    folder: Path,
    *arguments: str,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    check: bool = True,
    to: Path | None = None,
) -> str:
    inherited = {name: os.environ[name] for name in os.environ.keys() - _LOCATION_VARIABLES}
    try:
        result = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            env={**inherited, **(env or {})},
            input=os.fsencode(stdin),
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise InfrastructureError("git is not on PATH", "install git 2.31 or later.") from None
    if check and result.returncode:
        raise InfrastructureError(
            f"git failed in {folder}: {result.stderr.decode(errors='replace').strip()}",
            "check that `git status` works there.",
        )
    if to:
        to.write_bytes(result.stdout)
        return ""
    return os.fsdecode(result.stdout)
