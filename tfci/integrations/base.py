"""What an integration can do at each stage of a run. registry.py lists the integrations."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from msgspec import Struct

from tfci.config.compose import Config
from tfci.config.jobs import Job
from tfci.config.project import Project
from tfci.inputs.editor import PlanEditor
from tfci.inputs.kind import InputKind
from tfci.model.configured import Step
from tfci.model.outcome import Outcome
from tfci.model.plan import Plan, Toolchain
from tfci.model.recipe import Recipe
from tfci.model.record import StepResult
from tfci.sandbox.base import Sandbox
from tfci.session import Session
from tfci.store.recorder import Recorder
from tfci.worktree import Worktree


class StepWatcher(Struct, dict=True):
    """Follows the steps of one run, and adds what it learns to the record."""

    recorder: Recorder
    sandbox: Sandbox
    session: Session

    def tick(self, step: str) -> None:
        """It must not wait."""

    def step_ended(self, step: StepResult) -> None: ...

    def step_failed(self, index: int, exit_code: int) -> None:
        """Raises InfrastructureError if the code is not to blame."""

    def steps_ended(self, *, passed: bool) -> None: ...

    def close(self) -> None: ...


class Integration(InputKind):
    """It is a kind of input too, for what it adds to a Plan."""

    watcher: type[StepWatcher] = StepWatcher

    def selection(self, selection: str, job: Job, project: Project, session: Session) -> str:
        return selection

    def complete(self, plan: Plan, config: Config, worktree: Worktree, session: Session) -> Plan:
        """Its part of planning."""
        return plan

    def check_toolchain(self, project: Project, toolchain: Toolchain) -> None:
        """Raises UsageError if the project asks for other tools."""

    def needs_host_network(self, values: Mapping[str, str]) -> bool:
        return False

    def faults(
        self, steps: Sequence[Step], config: Config, root: Path
    ) -> Iterable[tuple[str, str]]:
        """Messages and hints for `tfci check`."""
        return ()

    def why_not_in_parallel(self, code: Mapping[str, str]) -> str | None:
        """For cells with this shell code that share a checkout."""
        return None

    def check_machine(self, plan: Plan, session: Session) -> None:
        """Raises UsageError before the run gets a record."""

    def edits_files(self, plan: Plan) -> bool:
        """Whether the steps have to run in a copy of the checkout."""
        return False

    def by_products(self, plan: Plan) -> tuple[str, ...]:
        """Globs of outputs that hold times and ids, and so are no artifacts."""
        return ()

    def prepare(
        self, plan: Plan, sandbox: Sandbox, session: Session, repro_line: str | None
    ) -> AbstractContextManager[None]:
        return nullcontext()

    def edit_variables(
        self, variables: dict[str, str], plan: Plan, step: Step, sandbox: Sandbox
    ) -> None:
        """Those of a step."""

    def command(self, plan: Plan, step: Step, sandbox: Sandbox) -> str | None:
        """The bash code that runs the step, if that is not the usual."""
        return None

    def restrict(self, editor: PlanEditor, recipe: Recipe) -> None:
        """Drops what a replay must not do."""

    def pin(
        self,
        plan: Plan,
        recipe: Recipe,
        project: Project,
        chosen: Collection[str],
        other_code: bool,
    ) -> Plan:
        """Makes a replay use the tools that the original turned out to have, unless `chosen`."""
        return plan

    def read_text(self, text: str) -> Iterable[tuple[Recipe, tuple[str, ...]]]:
        """The invocations in a log that has no repro line, each with what was assumed."""
        return ()

    def read_outcome(self, path: Path) -> Outcome | None:
        """From a file of its own that has a repro line without one."""
        return None
