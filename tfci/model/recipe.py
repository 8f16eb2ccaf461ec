"""A Recipe: enough to make a run's Plan again from its commit. A repro line is one, packed."""

import re

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.configured import Step
from tfci.model.outcome import Outcome, narrowings, outcome_of
from tfci.model.paths import ANYWHERE, Paths
from tfci.model.plan import (
    BAZEL_VERSION,
    COMMAND_JOB,
    Narrowing,
    NeededArtifact,
    Plan,
    Release,
    SandboxSpec,
    Source,
    Submodule,
)
from tfci.model.record import Machine, Record, RemoteUse
from tfci.util.fingerprint import fingerprint
from tfci.util.masking import without_references

_MOST_CHANGES_NAMED = 3


class Hardware(Struct, frozen=True, kw_only=True):
    architecture: str | None = None
    memory: int = 0
    free_disk: int = 0
    gpus: tuple[str, ...] = ()

    @classmethod
    def of(cls, machine: Machine) -> "Hardware":
        return cls(**{name: getattr(machine, name) for name in cls.__struct_fields__})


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
    omitted: tuple[str, ...] = ()  # fields that were too long for the line


def variables_hash(plan: Plan, paths: Paths) -> str:
    """Equal on every machine, and whichever secrets the caller has."""
    values = paths.move_all(plan.variables, ANYWHERE)
    return fingerprint({n: v for n, value in values.items() if (v := without_references(value))})


def recipe_of(record: Record) -> Recipe:
    facts, paths = record.sandbox, record.machine.paths
    overrides = {name: paths.move(value, ANYWHERE) for name, value in record.overrides.items()}
    is_command = record.job == COMMAND_JOB
    return Recipe(
        id=record.id,
        job=record.job,
        steps=tuple(
            Step(
                name=step.name,
                run=paths.move(step.run, ANYWHERE) if is_command else "",
                timeout=step.timeout,
                secrets=step.secrets,
            )
            for step in record.steps
        ),
        envs=record.envs,
        overrides=overrides,
        passed_env=paths.move_all(record.passed_env, ANYWHERE),
        variables_hash=variables_hash(record, paths),
        date=record.date,
        source=_brief(record.source),
        root=record.root,
        sandbox=SandboxSpec(
            kind=facts.kind,
            image=facts.image,
            pins=facts.identities(),
            platform=facts.platform,
            limits=facts.limits,
        ),
        paths=ANYWHERE,
        hardware=Hardware.of(record.machine),
        remote_uses=tuple(sorted({use for call in record.bazel_calls for use in call.remote})),
        only=record.narrowed_to,
        failed_only=tuple(narrowings(record)),
        outcome=outcome_of(record),
        release=record.release,
        inputs=record.inputs,
        refs=record.refs,
        bazel_version=None if record.locked_bazel else _only_bazel_version(record),
    )


def _only_bazel_version(record: Record) -> str | None:
    versions = {call.version for call in record.bazel_calls if call.version}
    release = re.match(BAZEL_VERSION, versions.pop()) if len(versions) == 1 else None
    return release[0] if release else None


def _brief(source: Source) -> Source:
    tracked_first = sorted(source.changes, key=lambda change: change.kind == "untracked")
    return replace(
        source,
        subject=None,
        changes=tuple(tracked_first[:_MOST_CHANGES_NAMED]),
        submodules=tuple(
            Submodule(path=each.path, source=_brief(each.source)) for each in source.submodules
        ),
    )
