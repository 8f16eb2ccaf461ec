"""How long-running work tells its caller what is going on, without printing."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from tfci.model.configured import Step
from tfci.model.plan import SandboxSpec
from tfci.model.record import Record


class Reporter(Protocol):
    def aside(self, text: str) -> None: ...

    def notice(self, text: str) -> None: ...

    def warning(self, text: str) -> None: ...

    def progress(
        self, title: str, total: int | None = None
    ) -> AbstractContextManager[Callable[[int], None]]:
        """Shows a task during the block. The block calls back with how much is done."""

    def run_started(self, record: Record) -> None: ...

    def shell_started(self, step: Step, sandbox: SandboxSpec, *, in_clone: bool) -> None: ...

    def step(self, step: Step) -> AbstractContextManager[Callable[[bytes], None]]:
        """Shows a step during the block. The block calls back with its masked output."""
