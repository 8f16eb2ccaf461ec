"""What the two sides say to each other. The near side asks, and the far side only answers."""

from typing import Any, Literal

from msgspec import Struct

from tfci.model.paths import Paths
from tfci.model.plan import Plan, SandboxSpec, Source, Toolchain
from tfci.run.worker import QueuedNeed

GREETING = b"tfci-worker "  # then its version and a line break, and from there on frames
HEARTBEAT_SECONDS = 5
PACK = "pack"


class Failure(Struct, frozen=True):
    message: str
    hint: str
    is_usage: bool = False


class Reply(Struct, frozen=True):
    to: int  # the request's number; 0 only says that the worker is still there
    value: Any = None
    failure: Failure | None = None
    is_last: bool = True


class Hardware(Struct, frozen=True):
    gpus: tuple[str, ...]
    devices: tuple[str, ...] | None = None  # the names in /dev


class Handover(Struct, frozen=True):
    """Secrets, which the worker has only in memory."""

    references: dict[str, str] = {}
    variables: dict[str, str] = {}  # that steps list


# An order is the work of one task, and may wait in a file.


class Files(Struct, frozen=True, kw_only=True):
    """The clone that an order needs."""

    project: str  # names what was received of it
    clone: str
    source: Source
    root: str
    keeps_files: bool
    paths: Paths  # the near side's, as they stand in the order's values


class RunOrder(Struct, frozen=True, kw_only=True, tag=True):
    files: Files
    plan: Plan
    declared: tuple[str, ...]  # the names of secrets
    needs: tuple[QueuedNeed, ...]
    keep_warm: bool
    shell_on_failure: bool


class ShellOrder(Struct, frozen=True, kw_only=True, tag=True):
    files: Files
    plan: Plan
    declared: tuple[str, ...]
    step: int
    at_failure: bool
    tools: Toolchain | None
    channel: str


class EnvOrder(Struct, frozen=True, kw_only=True, tag=True):
    files: Files
    env_files: tuple[str, ...]
    shipped: str  # the near side's folder of the envs that come with tfci
    environment: dict[str, str]
    timeout: int
    confined: bool


class DescribeOrder(Struct, frozen=True, tag=True):
    pass


class PathOrder(Struct, frozen=True, tag=True):
    path: str
    paths: Paths


class DoctorOrder(Struct, frozen=True, tag=True):
    sandbox: SandboxSpec
    needs_gpu: bool


Order = RunOrder | ShellOrder | EnvOrder | DescribeOrder | PathOrder | DoctorOrder


class Event(Struct, frozen=True):
    """A call of the task's Reporter. `end` ends the last `progress` or `step`."""

    kind: Literal["aside", "notice", "warning", "progress", "started", "step", "output", "end"]
    text: str = ""
    record: Any = None


class Ending(Struct, frozen=True, kw_only=True):
    value: Any = None
    failure: Failure | None = None
    has_record: bool = False
    is_stopped: bool = False  # by a signal or by Slurm, so that how a step ended says nothing
    is_cancelled: bool = False  # by the user, through tfci


# Requests, and after each what it gets.


class Describe(Struct, frozen=True, tag=True):
    """Gets the Hardware of the machine that ssh leads to."""


class Offer(Struct, frozen=True, tag=True):
    project: str
    like: str  # any object's id
    source: str
    files: list[str]  # hashes


class Lacking(Struct, frozen=True):
    tips: list[str] | None  # None if it has the source
    files: list[str]


class OfferObjects(Struct, frozen=True, tag=True):
    """Gets those that the worker lacks."""

    project: str
    ids: list[str]


class Write(Struct, frozen=True, tag=True):
    """The payload is the next part of a file. An empty one ends it."""

    project: str
    name: str  # its hash, or PACK


class NoteSource(Struct, frozen=True, tag=True):
    project: str
    source: str
    tips: list[str]


class Submit(Struct, frozen=True, kw_only=True, tag=True):
    task: str
    order: Order
    title: str
    secrets: Handover = Handover()
    slurm: tuple[str, ...] | None = None
    holds_node: bool = False  # whether its job stays, for this connection's later tasks
    is_attached: bool = False  # whether it waits for a terminal


class Submitted(Struct, frozen=True):
    job: str | None  # Slurm's
    attach: str | None  # a script that runs it on the caller's terminal


class Follow(Struct, frozen=True, tag=True):
    """Waits for news. The reply's payload has events."""

    task: str
    offset: int
    waiting: str  # as last heard


class Progress(Struct, frozen=True):
    waiting: str = ""  # why it has not started
    ending: Ending | None = None  # only after the last event


class Collect(Struct, frozen=True, tag=True):
    """The replies' payloads are the run's bundle."""

    task: str
    without: list[str]  # members that the near side has


class Cancel(Struct, frozen=True, tag=True):
    task: str


class Release(Struct, frozen=True, tag=True):
    """The near side needs these tasks no longer."""

    tasks: list[str]


class Clean(Struct, frozen=True, tag=True):
    """It is no task, so that it works on a full disk."""

    options: dict[str, Any]


class Request(Struct, frozen=True):
    number: int
    body: (
        Describe
        | Offer
        | OfferObjects
        | Write
        | NoteSource
        | Submit
        | Follow
        | Collect
        | Cancel
        | Release
        | Clean
    )
