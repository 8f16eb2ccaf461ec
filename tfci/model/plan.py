"""A Plan: all that a run will do, as frozen data in which secrets are named references."""

import hashlib
import json
from dataclasses import dataclass
from typing import Literal

ChangeKind = Literal["modified", "added", "deleted", "untracked"]
Omission = Literal["size", "secret", "unreadable"]


def fingerprint(*parts: object) -> str:
    """A short name that is equal exactly when the parts are."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """One change to a variable. `env` and `file` are None for the caller's override."""

    env: str | None
    file: str | None
    line: int | None
    value: str | None  # None after `unset`

    @property
    def place(self) -> str:
        if self.file is None:
            return "the caller's environment"
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str
    run: str
    timeout: int | None = None  # seconds
    secrets: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Change:
    path: str
    kind: ChangeKind
    omitted: Omission | None = None  # why `tree` lacks it


@dataclass(frozen=True, kw_only=True)
class Source:
    """The state of one git repository. Outside git, every field keeps its default."""

    remote: str | None = None
    branch: str | None = None
    commit: str | None = None
    parents: tuple[str, ...] = ()
    subject: str | None = None
    commit_time: int | None = None
    tree: str | None = None  # the commit's tree with `changes` applied
    changes: tuple[Change, ...] = ()
    submodules: tuple["Submodule", ...] = ()


@dataclass(frozen=True, kw_only=True)
class Submodule:
    path: str
    source: Source


@dataclass(frozen=True, kw_only=True)
class CondaPackage:
    name: str
    version: str
    build: str
    subdir: str
    file: str
    sha256: str
    size: int
    noarch: Literal["generic", "python"] | None = None
    site_packages: str | None = None


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    platform: str
    specs: tuple[str, ...]
    conda: tuple[CondaPackage, ...]

    @property
    def id(self) -> str:
        return fingerprint(sorted(package.sha256 for package in self.conda))


@dataclass(frozen=True, kw_only=True)
class Limits:
    memory: int | None = None  # bytes
    cpus: float | None = None
    shm_size: int | None = None  # bytes
    gpus: str | None = None


@dataclass(frozen=True, kw_only=True)
class SandboxSpec:
    kind: Literal["docker", "host", "auto"]
    image: str | None = None  # None in Docker means assembled from the toolchain
    docker_args: tuple[str, ...] = ()
    limits: Limits = Limits()


@dataclass(frozen=True, kw_only=True)
class Plan:
    job: str
    envs: tuple[str, ...]
    variables: dict[str, str]
    origins: dict[str, tuple[Assignment, ...]]
    passed_env: dict[str, str]
    date: str  # the UTC day, YYYY-MM-DD
    source: Source
    root: str  # the project's folder within the repository
    toolchain: Toolchain | None
    sandbox: SandboxSpec
    steps: tuple[Step, ...]
    artifact_globs: tuple[str, ...]
    warnings: tuple[str, ...]
