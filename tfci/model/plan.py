"""A Plan: all that a run will do, as frozen data in which secrets are named references."""

from collections.abc import Callable
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.configured import Assignment, Service, Step
from tfci.model.downloads import Recording
from tfci.model.git_state import Layout, Refs
from tfci.model.imported import Imported
from tfci.model.paths import Paths
from tfci.util.fingerprint import fingerprint

P = TypeVar("P", bound="Plan")
ChangeKind = Literal["modified", "added", "deleted", "untracked"]
SandboxKind = Literal["docker", "host", "auto"]
Omission = Literal["size", "secret", "unreadable"]

COMMAND_JOB = "command"  # the job's name for `tfci run -- COMMAND`
STEP_UMASK = 0o022
GIT_OBJECT_ID = r"[0-9a-f]{40}|[0-9a-f]{64}"
BASE_REF = r"origin(?:/\w+(?:[.-]\w+)*)+"


class Change(Struct, frozen=True, kw_only=True):
    path: str
    kind: ChangeKind
    omitted: Omission | None = None  # why `tree` lacks it


class Source(Struct, frozen=True, kw_only=True):
    """The state of one git repository. Outside git, every field keeps its default."""

    remote: str | None = None
    branch: str | None = None
    commit: str | None = None
    parents: tuple[str, ...] = ()
    subject: str | None = None
    commit_time: int | None = None
    tree: str | None = None  # the commit's tree with `changes` applied
    commit_tree: str | None = None  # given only if there are changes
    changes: tuple[Change, ...] = ()
    submodules: "tuple[Submodule, ...]" = ()  # Python 3.10 resolves only a whole quoted type
    refs: Refs | None = None  # None if they are not known
    layout: Layout | None = None

    @property
    def headline(self) -> str | None:
        return self.commit and f"{self.commit[:12]} {self.subject or ''}".strip()

    @property
    def state(self) -> tuple[tuple[str | None, str | None], ...]:
        """Its commit and tree, and those of each submodule."""
        return tuple((each.commit, each.tree) for each in self.with_submodules())

    @property
    def changes_pack(self) -> str:
        """The name of the file that has the objects of its changes."""
        return f"{self.commit or 'none'}-{self.tree}.pack"

    @property
    def pack_names(self) -> list[str]:
        """The files that may have its objects, apart from those of its commits."""
        parts = (self.refs, self.layout)
        return [self.changes_pack, *(each.pack for each in parts if each and each.objects)]

    def by_path(self, prefix: str = "") -> "dict[str, Source]":
        """Itself and its submodules, each by its path, which is empty or ends in a slash."""
        nested = (each.source.by_path(f"{prefix}{each.path}/") for each in self.submodules)
        return {prefix: self} | {path: it for each in nested for path, it in each.items()}

    def edited(self, edit: "Callable[[str, Source], Source]", prefix: str = "") -> "Source":
        """`edit` gets what `by_path` gives."""
        submodules = (
            replace(each, source=each.source.edited(edit, f"{prefix}{each.path}/"))
            for each in self.submodules
        )
        return replace(edit(prefix, self), submodules=tuple(submodules))

    def with_submodules(self) -> list["Source"]:
        return [self, *(each for sub in self.submodules for each in sub.source.with_submodules())]


class Submodule(Struct, frozen=True, kw_only=True):
    path: str
    source: Source


class CondaPackage(Struct, frozen=True, kw_only=True):
    name: str
    version: str
    build: str
    subdir: str
    file: str
    sha256: str
    size: int
    noarch: Literal["generic", "python"] | None = None
    site_packages: str | None = None


class PypiPackage(Struct, frozen=True, kw_only=True):
    name: str
    version: str
    file: str
    sha256: str
    size: int


class Toolchain(Struct, frozen=True, kw_only=True):
    platform: str
    specs: tuple[str, ...]
    conda: tuple[CondaPackage, ...]
    pypi: tuple[PypiPackage, ...] = ()

    @property
    def packages(self) -> tuple[CondaPackage | PypiPackage, ...]:
        return (*self.conda, *self.pypi)

    def version_of(self, name: str) -> str | None:
        return next((each.version for each in self.conda if each.name == name), None)

    @property
    def id(self) -> str:
        return fingerprint(sorted(package.sha256 for package in self.packages))


class Limits(Struct, frozen=True, kw_only=True):
    memory: int | None = None  # bytes
    cpus: float | None = None
    shm_size: int | None = None  # bytes
    gpus: str | None = None


class SandboxSpec(Struct, frozen=True, kw_only=True):
    kind: SandboxKind
    # In Docker, None means assembled from the toolchain. On the host, the one that tfci is in.
    image: str | None = None
    docker_args: tuple[str, ...] = ()
    limits: Limits = Limits()
    pins: tuple[str, ...] = ()  # the image's id and digest; if given, they count and its name not
    platform: str | None = None  # such as linux/amd64; None is the engine's own

    def identities(self) -> tuple[str, ...]:
        """The names that only this very image has. An assembled one needs none."""
        return self.pins if self.image else ()


class Narrowing(Struct, frozen=True, kw_only=True):
    """Other targets for one of a run's Bazel calls, or the tests that a step is told to run."""

    call: int  # counted from 1; 0 for a step
    command: str
    patterns: tuple[str, ...] = ()  # they follow the call's own; without any, it is skipped
    step: str | None = None


class ProcessFacts(Struct, frozen=True, kw_only=True):
    """What the operating system gave the steps. A replay asks for the same."""

    cpus: int | None = None  # that they could be scheduled on
    limits: dict[str, str] = {}  # as SOFT:HARD, by the names that `prlimit` uses
    umask: int = STEP_UMASK
    is_root: bool = False
    path: str = ""  # where they saw the project


class Replay(Struct, frozen=True, kw_only=True):
    """Marks a Plan that repeats another run, and so may upload nothing."""

    of: str | None  # that run's id
    foreign: bool
    dropped: tuple[str, ...] = ()
    was_remote: bool = False  # whether its Bazel calls were set up for remote execution
    only: tuple[Narrowing, ...] = ()
    cold: bool = False  # with no earlier build's results, to verify one
    umask: int = STEP_UMASK
    bazel_version: str | None = None  # for bazelisk
    trial: bool = False  # whether `why` or `bisect` made it
    reuses_git_logins: bool = False  # whether the proxy adds one that an earlier step has sent


class Release(Struct, frozen=True, kw_only=True):
    channel: str
    version: str


class NeededArtifact(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An artifact of a job that this one needs."""

    job: str
    run: str
    name: str
    sha256: str
    size: int
    cell: str | None = None  # if it comes from one of several cells of that job

    @property
    def path(self) -> str:
        return "/".join(filter(None, (self.job, self.cell, self.name)))


class Plan(Struct, frozen=True, kw_only=True):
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
    replay: Replay | None = None
    job_tools: tuple[str, ...] = ()  # what the job added to the toolchain's specs
    release: Release | None = None
    report_globs: tuple[str, ...] = ()
    upstream: bool = False  # whether it runs scripts of TensorFlow's ci/official
    host_programs: tuple[str, ...] = ()  # what those scripts call outside the sandbox
    refs: dict[str, str] = {}  # the commits of refs that they name
    inputs: tuple[NeededArtifact, ...] = ()
    repeated: bool = False  # whether it is one of `run --repeat`, so that no test result is cached
    fresh: bool = False  # whether it starts without what earlier runs left
    process: ProcessFacts | None = None  # None takes this machine's, which the record then has
    recording: Recording | None = None  # None if downloads do not go through tfci
    timeout: int | None = None  # seconds, for all steps together
    services: tuple[Service, ...] = ()
    matrix_values: dict[str, str] = {}  # the variables that its cell has from axes of plain values
    imported: Imported | None = None  # if it was made from the log of a job without tfci

    @property
    def labels(self) -> tuple[str, ...]:
        """What tells it from the other cells of its job."""
        return (*self.envs, *(f"{name}={value}" for name, value in self.matrix_values.items()))

    def moved(self: P, theirs: Paths, ours: Paths) -> P:
        """The caller's shell put the paths into a command. Those in a job are meant as written."""
        steps = self.steps
        if self.job == COMMAND_JOB:
            steps = tuple(replace(step, run=theirs.move(step.run, ours)) for step in steps)
        variables, passed = (
            theirs.move_all(each, ours) for each in (self.variables, self.passed_env)
        )
        return replace(self, variables=variables, passed_env=passed, steps=steps)

    @property
    def overrides(self) -> dict[str, str]:
        """The variables that the caller set."""
        return {
            name: value
            for name, value in self.variables.items()
            if any(origin.file is None for origin in self.origins.get(name, ()))
        }

    @property
    def is_cold(self) -> bool:
        return self.replay is not None and self.replay.cold

    @property
    def is_foreign(self) -> bool:
        return self.replay is not None and self.replay.foreign

    @property
    def is_trial(self) -> bool:
        return self.replay is not None and self.replay.trial

    @property
    def narrowed_to(self) -> tuple[Narrowing, ...]:
        return self.replay.only if self.replay else ()
