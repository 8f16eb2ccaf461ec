"""A Recipe: enough to make a run's Plan again from its commit. A repro line is one, packed."""

from msgspec import Struct

from tfci.model.configured import Service, Step
from tfci.model.downloads import Recording
from tfci.model.outcome import Outcome
from tfci.model.paths import Paths
from tfci.model.plan import (
    Narrowing,
    NeededArtifact,
    ProcessFacts,
    Release,
    SandboxSpec,
    Source,
)
from tfci.model.record import RemoteUse


class Hardware(Struct, frozen=True, kw_only=True):
    architecture: str | None = None
    memory: int = 0
    free_disk: int = 0
    gpus: tuple[str, ...] = ()
    cpu_model: str | None = None


class Recipe(Struct, frozen=True, kw_only=True):
    """Pasted text fills in only some of this. Lines leave defaults out, so never change one."""

    id: str | None = None
    job: str | None = None
    steps: tuple[Step, ...] = ()  # `run` is empty where the commit has it
    envs: tuple[str, ...] | None = None
    overrides: dict[str, str] = {}
    passed_env: dict[str, str] = {}
    variables_hash: str | None = None
    date: str | None = None
    source: Source = Source()
    root: str = "."
    sandbox: SandboxSpec | None = None
    paths: Paths = Paths()  # what stands for them in the values above
    hardware: Hardware = Hardware()
    remote_uses: tuple[RemoteUse, ...] = ()
    only: tuple[Narrowing, ...] = ()  # in force, because this was a replay with --failed
    failed_only: tuple[Narrowing, ...] = ()  # what --failed would apply
    outcome: Outcome | None = None
    release: Release | None = None
    inputs: tuple[NeededArtifact, ...] = ()
    refs: dict[str, str] = {}
    bazel_version: str | None = None  # the one that ran, unless the lock decides it
    process: ProcessFacts | None = None
    started: str | None = None
    recording: Recording | None = None  # without its answers
    downloads_hash: str | None = None
    services: tuple[Service, ...] = ()  # only their names and images
    matrix_values: dict[str, str] = {}
    imported_from: str | None = None  # the CI service, if its steps are not the commit's
    omitted: tuple[str, ...] = ()  # fields that were too long for the line
