"""A Record: a Plan plus what happened. docs/reference/records.md describes its JSON."""

from datetime import datetime, timezone
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.configured import Service, Step
from tfci.model.downloads import Download, FetchedRepository, Miss, Package
from tfci.model.paths import ANYWHERE, Paths
from tfci.model.plan import Plan, SandboxSpec
from tfci.util.errors import INTERRUPTED

RECORD_FORMAT = 1
RUN_ID = r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}"

Status = Literal["running", "passed", "failed", "error", "interrupted"]
TestStatus = Literal["passed", "flaky", "failed", "timeout", "failed_to_build", "skipped"]
RemoteUse = Literal["execution", "cache_writes", "event_upload"]

REMOTE_USES: dict[RemoteUse, str] = {
    "execution": "remote execution",
    "cache_writes": "writes to the remote cache",
    "event_upload": "the upload of build events",
}
GAPS = {
    "silent": "printed nothing that says why, so there is no message to compare",
    "too_long": "printed too much for all of it to be compared",
}
EXIT_CODES: dict[Status, int] = {"passed": 0, "failed": 1, "error": 125, "interrupted": INTERRUPTED}


def parse_time(text: str) -> datetime:
    """Reads a `started`, or raises ValueError."""
    moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc)


class Signature(Struct, frozen=True, kw_only=True):
    """Hashes of how something failed, without what varies between honest repeats."""

    message: str  # without line numbers, so that it holds from commit to commit
    places: str  # the same with them
    context: str  # the lines that may be part of the reason
    gap: Literal["silent", "too_long"] | None = None  # why equal hashes prove nothing


class Excerpt(Struct, frozen=True, kw_only=True):
    """A failure's own message."""

    lines: tuple[str, ...]  # the first and the last few, as they were printed
    signature: Signature


class StepResult(Step, frozen=True, kw_only=True):
    status: Status | Literal["skipped", "flaky"] = "skipped"
    exit_code: int | None = None
    limit_hit: Literal["time", "memory"] | None = None
    started: str | None = None
    seconds: float | None = None
    tail: str | None = None  # the end of its output, if it failed
    excerpt: Excerpt | None = None
    attempts: int = 0
    hit_job_timeout: bool = False
    log_bytes: tuple[int, int] | None = None  # where its last attempt starts and ends in the log

    @property
    def fails_the_job(self) -> bool:
        return self.status == "failed" and (self.hit_job_timeout or not self.continue_on_error)


class SandboxFacts(SandboxSpec, frozen=True, kw_only=True):
    """The sandbox as it turned out. `kind` stays `auto` only until the engine has been asked."""

    image_id: str | None = None
    image_digest: str | None = None
    engine: str | None = None
    reused: bool = False

    def identities(self) -> tuple[str, ...]:
        known = tuple(filter(None, (self.image_id, self.image_digest)))
        return (known or self.pins) if self.image else ()


class Log(Struct, frozen=True, kw_only=True):
    file: str  # within the run's folder
    tail: str
    excerpt: Excerpt | None = None


class ServiceResult(Service, frozen=True, kw_only=True):
    image_digest: str | None = None
    seconds: float | None = None  # until it was ready
    log: Log | None = None


class TestResult(Struct, frozen=True, kw_only=True):
    label: str
    status: TestStatus
    step: str
    seconds: float = 0
    attempts: int = 0
    cached: bool = False
    reason: str | None = None  # why it skipped itself
    log: Log | None = None


class BuildError(Struct, frozen=True, kw_only=True):
    label: str | None  # None if it is not about one action
    message: str
    step: str
    log: Log | None = None
    excerpt: Excerpt | None = None  # of its message, if it has no log


class BazelCall(Struct, frozen=True, kw_only=True):
    step: str
    command: str | None
    version: str | None
    targets: tuple[str, ...]
    exit_code: int | None  # None if Bazel died before it reported one
    actions: dict[str, int]  # by where they ran
    remote: tuple[RemoteUse, ...] = ()  # what its options asked for


class Actions(Struct, frozen=True, kw_only=True):
    """How many of Bazel's actions ran where. Its own bookkeeping does not count."""

    remote: int = 0
    cached: int = 0
    local: int = 0


class Artifact(Struct, frozen=True, kw_only=True):
    name: str
    sha256: str
    size: int


class Machine(Struct, frozen=True, kw_only=True):
    system: str
    kernel: str
    architecture: str
    cpus: int | None
    memory: int
    free_disk: int
    gpus: tuple[str, ...]
    # Variables can hold these paths, so a replay elsewhere has to know them.
    checkout: str
    home: str
    search_path: str = ""
    cpu_model: str | None = None
    worker: str | None = None  # its name, if the run was sent there

    @property
    def paths(self) -> Paths:
        return Paths(checkout=self.checkout, home=self.home, search=self.search_path)


class Drift(Struct, frozen=True, kw_only=True):
    """How the checkout changed between a run's snapshot and the end of its steps."""

    head: str | None = None  # the commit that it went to
    edited: tuple[str, ...] = ()  # tracked or recorded files that were written or removed
    created: tuple[str, ...] = ()  # new untracked files, which steps often leave behind


class Extras(Struct, frozen=True, kw_only=True):
    """What the steps could read, and no replay gets. Each lists the first few."""

    ignored: tuple[str, ...] = ()  # files and folders in the checkout
    empty_folders: tuple[str, ...] = ()
    filtered: tuple[str, ...] = ()  # files that a filter such as git-crypt's rewrites
    home: tuple[str, ...] = ()  # what earlier runs had left in HOME


class Problem(Struct, frozen=True, kw_only=True):
    message: str
    hint: str


class Retry(Struct, frozen=True, kw_only=True):
    message: str  # of the failure that it followed
    started: str


class Record(Plan, frozen=True, kw_only=True):
    format: int = RECORD_FORMAT
    tfci_version: str
    id: str
    status: Status
    started: str
    seconds: float | None = None
    machine: Machine
    sandbox: SandboxFacts
    steps: tuple[StepResult, ...]
    services: tuple[ServiceResult, ...] = ()
    tests: tuple[TestResult, ...] = ()
    build_errors: tuple[BuildError, ...] = ()
    bazel_calls: tuple[BazelCall, ...] = ()
    actions: Actions = Actions()
    artifacts: tuple[Artifact, ...] = ()
    reports: tuple[Artifact, ...] = ()  # kept like artifacts, but they differ from run to run
    unmatched_globs: tuple[str, ...] = ()  # of `artifact_globs`, if it passed
    local_settings: tuple[str, ...] = ()  # what steered Bazel from outside the recorded tree
    secrets_digest: str | None = None  # KEY:HMAC of its secrets' values, if it had any
    changed_during_run: Drift | None = None
    extras: Extras | None = None
    retries: tuple[Retry, ...] = ()  # of a pull or an install; a step has `attempts`
    downloads: tuple[Download, ...] = ()
    packages: tuple[Package, ...] = ()
    repositories: tuple[FetchedRepository, ...] = ()
    unrecorded_downloads: tuple[str, ...] = ()  # how the steps may have got more than those
    unrecorded_requests: tuple[Miss, ...] = ()  # of a replay
    error: Problem | None = None

    @property
    def portable(self) -> "Record":
        """With values that are equal on every machine."""
        return self.moved(self.machine.paths, ANYWHERE)

    @property
    def is_from_elsewhere(self) -> bool:
        """Whether others than this user on this machine had a hand in it."""
        return self.is_foreign or self.machine.worker is not None

    def ended(self, status: Status) -> "Record":
        """A step that was still running ends the same way as the run."""
        steps = (replace(s, status=status) if s.status == "running" else s for s in self.steps)
        return replace(self, status=status, steps=tuple(steps))
