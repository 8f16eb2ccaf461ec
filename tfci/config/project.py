"""A project's root, and where its files are."""

import os
import re
from pathlib import Path

from msgspec import Struct

from tfci.util.errors import UsageError, did_you_mean
from tfci.util.files import text_if_any
from tfci.util.lists import split_list

JOBS_FILE = "ci/jobs.yaml"
LOCK_FILE = "ci/tools.lock"
UPSTREAM_ENVS = "ci/official/envs"
UPSTREAM_SETUP = "ci/official/utilities/setup.sh"
SHIPPED_ENVS = Path(__file__).resolve().parents[1] / "envs"
DEFAULT_ENV = "ci_default"
# Documents, and what editors and merges leave behind.
_NOT_AN_ENV = re.compile(
    r"(?i:readme|licen[sc]e)(\..*)?|(CODE)?OWNERS|BUILD(\.bazel)?|#.*#|.*~"
    r"|.*\.(?i:md|rst|bak|orig|rej|swp)"
)


class Env(Struct, frozen=True):
    name: str
    path: Path

    @property
    def shipped(self) -> bool:
        return self.path.parent == SHIPPED_ENVS

    def description(self) -> str:
        """Its first line, if that is a comment and not a licence header."""
        text = text_if_any(self.path)
        comment = re.match(r"(?:#!.*\n)?# +(?!Copyright|SPDX|shellcheck)(.*)", text)
        return comment[1].strip() if comment else ""


class Project(Struct, frozen=True):
    root: Path

    @classmethod
    def find(cls, start: Path) -> "Project":
        upward = [start, *start.parents]
        for markers in ([JOBS_FILE, UPSTREAM_ENVS], [".git"]):
            for folder in upward:
                if any((folder / marker).exists() for marker in markers):
                    return cls(folder)
        raise UsageError(
            f"{start} is not in a project",
            f"run tfci in a git checkout, or at or below a folder that has {JOBS_FILE}.",
        )

    @property
    def is_upstream(self) -> bool:
        return (self.root / UPSTREAM_SETUP).is_file()

    def upstream_scripts(self) -> dict[str, str]:
        """The path of each job script in ci/official, by its short name."""
        paths = sorted(self.root.glob("ci/official/*.sh")) if self.is_upstream else []
        return {path.stem: self.display(path) for path in paths}

    def envs(self) -> dict[str, Env]:
        """Every env by name. A project's own hide the shipped ones."""
        return {
            name: env for name, env in self._env_files().items() if not _NOT_AN_ENV.fullmatch(name)
        }

    def _env_files(self) -> dict[str, Env]:
        found: dict[str, Env] = {}
        for folder in (self.root / "ci/envs", self.root / UPSTREAM_ENVS, SHIPPED_ENVS):
            for path in folder.glob("[!.]*"):
                if path.is_file():
                    found.setdefault(path.name, Env(path.name, path))
        return found

    def select(self, selection: str) -> list[Env]:
        """The envs to load for a value of TFCI, starting with ci_default."""
        known = self._env_files()
        selected = [known[DEFAULT_ENV]]
        for item in split_list(selection):
            if "/" in item:
                path = self.root / os.path.expanduser(item)  # noqa: PTH111 (it never raises)
                if not path.is_file():
                    raise UsageError(
                        f"no env file '{item}' in TFCI={selection}",
                        f"an item with a / is a path, absolute or relative to {self.root}.",
                    )
                selected.append(Env(item, path))
            elif item in known:
                selected.append(known[item])
            else:
                raise UsageError(
                    f"unknown env '{item}' in TFCI={selection}",
                    did_you_mean(item, self.envs()) + "`tfci list` shows all envs.",
                )
        return selected

    def display(self, path: Path) -> str:
        """A name for the file that is the same on every machine, where there is one."""
        if path.parent == SHIPPED_ENVS:
            return f"tfci/envs/{path.name}"
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)
