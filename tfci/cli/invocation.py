"""What every command starts from."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from tfci.cli.console import Console
from tfci.config import bash
from tfci.config.compose import Config, compose
from tfci.config.project import Project
from tfci.sandbox.leftovers import end_abandoned
from tfci.store.runs import Store, may_have_unfinished_runs
from tfci.util.errors import UsageError
from tfci.util.folders import Cache
from tfci.util.masking import Secrets

if TYPE_CHECKING:
    from tfci.cli.live import LiveReporter
    from tfci.config.workspace import Workspace
    from tfci.jobs.matrix_run import ReleaseOptions
    from tfci.model.record import Record
    from tfci.replay.locate import Locator
    from tfci.replay.original import Original
    from tfci.run.site import Site
    from tfci.source.git import Repository

_MOST_ENV_OUTPUT_LINES = 10


class Invocation:
    def __init__(
        self,
        options: argparse.Namespace,
        words: list[str] | None,
        console: Console,
        secrets: Secrets,
    ) -> None:
        self.options = options
        self.words = words  # after --
        self.console = console
        self.secrets = secrets
        self._caller = dict(os.environ)

    @cached_property
    def project(self) -> Project:
        return Project.find(Path.cwd())

    @cached_property
    def project_if_any(self) -> Project | None:
        try:
            return self.project
        except UsageError:
            return None

    @cached_property
    def repository(self) -> "Repository | None":
        from tfci.source.git import Repository

        return Repository.containing(self.project.root) if self.project_if_any else None

    @cached_property
    def workspace(self) -> "Workspace":
        from tfci.config.workspace import Workspace

        return Workspace.open(self.project, self._caller, self.secrets)

    @cached_property
    def store(self) -> Store:
        project = self.project_if_any
        return Store.of_checkout(project.root) if project else Store.outside_projects()

    @cached_property
    def cache(self) -> Cache:
        return Cache.of_user()

    @cached_property
    def site(self) -> "Site":
        from tfci.run.site import Site

        return Site(self.workspace, self.repository, self.store, self.cache)

    def edition(self, *, claim: bool) -> "ReleaseOptions":
        from tfci.jobs.matrix_run import ReleaseOptions

        options = self.options
        return ReleaseOptions(
            day=options.date, respin=options.respin, staging=options.staging, claim=claim
        )

    @cached_property
    def reporter(self) -> "LiveReporter":
        from tfci.cli.live import LiveReporter

        return LiveReporter(self.console)

    @cached_property
    def locator(self) -> "Locator":
        from tfci.replay.locate import Locator

        return Locator(self.store, self.cache, self.reporter)

    def recorded(self, wanted: str) -> tuple["Original", "Record"]:
        """For the commands that need a run's whole record."""
        original = self.locator.original(wanted)
        if original.record is None:
            raise UsageError(
                "that text names a run, but the run's record is not here",
                "give its bundle or record, or first replay it with `tfci repro`.",
            )
        for note in original.notes:
            self.console.notice(note)
        return original, original.record

    def wants_shell_on_failure(self) -> bool:
        if self.options.shell_on_failure and not sys.stdin.isatty():
            self.console.notice("--shell-on-failure does nothing without a terminal.")
            return False
        return bool(self.options.shell_on_failure)

    @property
    def selection(self) -> str:
        """The value of TFCI: the one chosen with -e, else the caller's, else the project's."""
        if self.options.envs is not None:
            return ",".join(self.options.envs)
        return self._caller.get("TFCI") or self.workspace.jobs.default

    def compose(self, selection: str, meanwhile: Callable[[], object] = lambda: None) -> Config:
        # The jobs name secrets, which only the result needs. Reading them takes as long as bash.
        evaluate = partial(bash.evaluate, meanwhile=lambda: (self.workspace, meanwhile()))
        config = compose(self.project, selection, self._caller, self.secrets, evaluate)
        lines = config.output.splitlines()
        if len(lines) > _MOST_ENV_OUTPUT_LINES:
            lines[:-_MOST_ENV_OUTPUT_LINES] = [
                f"({len(lines) - _MOST_ENV_OUTPUT_LINES} lines before)"
            ]
        for line in lines:
            self.console.aside(f"env | {line}")
        return config

    def end_leftovers(self) -> None:
        """Finishes the clean-up of any tfci that was killed."""
        if ended := end_abandoned(self.cache):
            self.console.notice(f"ended what {ended} killed run(s) had left running.")
        root = self.project_if_any.root if self.project_if_any else None
        for run_id in self.store.close_abandoned() if may_have_unfinished_runs(root) else ():
            self.console.notice(f"run {run_id} was killed; its record now says interrupted.")
