"""Bazel's part in planning, running and replaying a job."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.project import Project
from tfci.inputs.checks import match
from tfci.inputs.difference import Difference, between
from tfci.inputs.editor import PlanEditor
from tfci.inputs.factor import Cause, Factor
from tfci.integrations.base import Integration
from tfci.integrations.bazel import remote, shim, version
from tfci.integrations.bazel.narrowing import narrowings
from tfci.integrations.bazel.version import BAZEL_VERSION, VERSION_VARIABLE, locked_version
from tfci.integrations.bazel.watcher import BazelWatcher
from tfci.model.configured import Step
from tfci.model.outcome import FailedTest, Outcome, failure_of
from tfci.model.plan import Plan, Toolchain
from tfci.model.recipe import Recipe
from tfci.model.record import Record
from tfci.sandbox.base import BuildServer, Sandbox
from tfci.session import Session
from tfci.source.git import Repository
from tfci.worktree import Worktree


class Bazel(Integration):
    watcher = BazelWatcher
    server = BuildServer(
        name="bazel(",
        lost=37,
        unmasked_files=("bazel/*/command.log", "bazel/*/execroot/*/bazel-out/_tmp/actions/*"),
        folder="bazel",
    )

    def complete(self, plan: Plan, config: Config, worktree: Worktree, session: Session) -> Plan:
        passed = plan.passed_env
        if VERSION_VARIABLE in session.caller and not locked_version(plan.toolchain):
            passed = passed | {
                VERSION_VARIABLE: session.secrets.refer(session.caller[VERSION_VARIABLE])
            }
        warnings = (*plan.warnings, *remote.check_settings(config.values))
        return replace(plan, passed_env=passed, warnings=warnings)

    def check_toolchain(self, project: Project, toolchain: Toolchain) -> None:
        if locked := locked_version(toolchain):
            version.refuse_other_version(project, locked)

    def needs_host_network(self, values: Mapping[str, str]) -> bool:
        return remote.is_on_loopback(values)

    def faults(
        self, steps: Sequence[Step], config: Config, root: Path
    ) -> Iterable[tuple[str, str]]:
        from tfci.integrations.bazel.rc_files import config_faults

        return config_faults(steps, config, root)

    def why_not_in_parallel(self, code: Mapping[str, str]) -> str | None:
        if not any(re.search(r"\bbazel-(bin|out|testlogs)/", text) for text in code.values()):
            return None
        return (
            "it reads a link such as bazel-bin/, which all cells share. "
            "With `isolate: true` or `$(bazel info bazel-bin)` they can run together"
        )

    @contextmanager
    def prepare(
        self, plan: Plan, sandbox: Sandbox, session: Session, repro_line: str | None
    ) -> Iterator[None]:
        shim.install_shim(sandbox, plan, session.secrets.refill_all(plan.variables), repro_line)
        yield

    def edit_variables(
        self, variables: dict[str, str], plan: Plan, step: Step, sandbox: Sandbox
    ) -> None:
        if settings.ASAN.is_on(variables) and not version.is_workspace(sandbox.request.root):
            for name, flags in shim.SANITIZER_VARIABLES.items():
                variables[name] = " ".join([*flags, variables.get(name, "")]).strip()

    def restrict(self, editor: PlanEditor, recipe: Recipe) -> None:
        from tfci.integrations.bazel.restrict import drop_remote_options

        for name, value in list(editor.variables.items()):
            if re.fullmatch(r"TFCI_BAZEL_\w+_ARGS", name):
                drop_remote_options(editor, name, value)

    def pin(
        self,
        plan: Plan,
        recipe: Recipe,
        project: Project,
        chosen: Collection[str],
        other_code: bool,
    ) -> Plan:
        if VERSION_VARIABLE in chosen:
            return plan
        return _pinned(
            plan, version.version_for_replay(plan, recipe.bazel_version, project, other_code)
        )

    def read_outcome(self, path: Path) -> Outcome | None:
        from tfci.integrations.bazel.events import read_events

        with path.open("rb") as lines:
            tests = read_events(lines).tests.items()
        failed = [
            FailedTest(label=n, status=t.status)
            for n, t in tests
            if t.status in ("failed", "timeout")
        ]
        return failure_of(failed) if failed else None

    def unrecorded(self, plan: Plan) -> Iterator[str]:
        for name in plan.local_settings if isinstance(plan, Record) else ():
            if name not in plan.passed_env:
                yield f"the run's Bazel read {name}, which is not recorded (a step may write it)"

    def differences(self, a: Record, b: Record, git: Repository | None) -> Iterator[Difference]:
        def facts(record: Record) -> dict[str, str | None]:
            return {
                "only the failed targets": "yes" if record.narrowed_to else None,
                "Bazel's local settings": ", ".join(record.local_settings) or None,
            }

        yield from between("command", facts(a), facts(b))
        first, second = (
            next((c.version for c in r.bazel_calls if c.version), None) for r in (a, b)
        )
        if first and second and first != second:
            yield Difference("tool", "the Bazel that ran", first, second)

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        if (a := _pin_of(good)) != (b := _pin_of(bad)):
            yield Factor(Cause(kind="tool", name="bazel", good=a, bad=b), is_from_files=True)

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        return _pinned(plan, _pin_of(bad)) if taken else plan

    def to_recipe(self, plan: Plan) -> dict[str, Any]:
        if not isinstance(plan, Record):
            return {"only": plan.narrowed_to, "bazel_version": _pin_of(plan)}
        versions = {call.version for call in plan.bazel_calls if call.version}
        ran = re.match(BAZEL_VERSION, versions.pop()) if len(versions) == 1 else None
        return {
            "only": plan.narrowed_to,
            "failed_only": tuple(narrowings(plan)),
            "remote_uses": tuple(sorted({use for call in plan.bazel_calls for use in call.remote})),
            "bazel_version": ran[0] if ran and not locked_version(plan.toolchain) else None,
        }

    def check(self, recipe: Recipe, record: Record | None) -> None:
        match(BAZEL_VERSION, "Bazel version", recipe.bazel_version)
        for each in (*recipe.only, *recipe.failed_only):
            match(r"[a-z]+", "Bazel command", each.command)
            match(r"[^\0\r\n]+", "Bazel target", *each.patterns)


def _pin_of(plan: Plan) -> str | None:
    return plan.replay.bazel_version if plan.replay else None


def _pinned(plan: Plan, pin: str | None) -> Plan:
    return replace(plan, replay=plan.replay and replace(plan.replay, bazel_version=pin))
