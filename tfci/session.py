"""The Session: this user on this machine."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from tfci.config import bash
from tfci.config.compose import Config, compose
from tfci.config.project import Project
from tfci.store.runs import Store
from tfci.util.errors import UsageError
from tfci.util.folders import Cache
from tfci.util.masking import Secrets
from tfci.worktree import Worktree

if TYPE_CHECKING:  # `tfci env` needs neither
    from tfci.model.reporter import Reporter
    from tfci.source.git import Repository

_MOST_ENV_OUTPUT_LINES = 10


def checkout_around(folder: Path) -> Worktree | None:
    try:
        return Worktree(Project.find(folder))
    except UsageError:
        return None


class Session(Struct, frozen=True, dict=True):
    """A replay gets a copy with fewer of the caller's variables and secrets."""

    caller: Mapping[str, str]
    secrets: Secrets
    reporter: "Reporter"
    cache: Cache
    checkout_if_any: Worktree | None

    @property
    def checkout(self) -> Worktree:
        """Raises UsageError outside a project."""
        return self.checkout_if_any or Worktree(Project.find(Path.cwd()))

    @property
    def repository(self) -> "Repository | None":
        return self.checkout_if_any.repository if self.checkout_if_any else None

    @property
    def is_a_worker(self) -> bool:
        """Whether it serves a user on another machine, whose secrets belong in no file here."""
        return False

    @cached_property
    def store(self) -> Store:
        checkout = self.checkout_if_any
        return Store.of_checkout(checkout.project.root) if checkout else Store.outside_projects()

    @cached_property
    def _composed(self) -> dict[tuple[object, ...], Config]:
        return {}

    def selection(self, worktree: Worktree, chosen: str | None) -> str:
        """The value of TFCI: the one chosen with -e, else the caller's, else the project's."""
        return chosen if chosen is not None else self.caller.get("TFCI") or worktree.jobs.default

    def compose(
        self,
        worktree: Worktree,
        envs: str | None,
        evaluate: bash.Evaluator = bash.evaluate,
        meanwhile: Callable[[], object] = lambda: None,
        matrix_values: Mapping[str, str] | None = None,
    ) -> Config:
        """The user's own checkout evaluates each selection once."""
        selection, values = self.selection(worktree, envs), matrix_values or {}
        key = (selection, *values.items())
        if worktree is self.checkout_if_any and key in self._composed:
            return self._composed[key]

        def declare_secrets() -> None:
            self.secrets.declared |= worktree.jobs.secret_names()
            self.secrets.learn(self.caller.items())
            meanwhile()

        if evaluate is bash.evaluate:
            # Only the result needs the secrets, and reading the jobs takes as long as bash does.
            evaluate = partial(bash.evaluate, meanwhile=declare_secrets)
        else:
            declare_secrets()
        config = compose(worktree.project, selection, self.caller, self.secrets, evaluate, values)
        lines = config.output.splitlines()
        if (hidden := len(lines) - _MOST_ENV_OUTPUT_LINES) > 0:
            lines[:hidden] = [f"({hidden} lines before)"]
        for line in lines:
            self.reporter.aside(f"env | {line}")
        if worktree is self.checkout_if_any:
            self._composed[key] = config
        return config
