"""What every command starts from."""

import argparse
import os
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tfci.cli.console import Console
from tfci.config.compose import Config
from tfci.config.project import Project
from tfci.config.workspace import Workspace
from tfci.model.errors import UsageError
from tfci.model.folders import Cache
from tfci.model.masking import Secrets
from tfci.model.record import Record
from tfci.sandbox.leftovers import end_abandoned
from tfci.source.git import Repository
from tfci.store.runs import Store

if TYPE_CHECKING:
    from tfci.cli.live import LiveReporter
    from tfci.release.tasks import Edition
    from tfci.replay.locate import Locator
    from tfci.replay.original import Original
    from tfci.run.site import Site

_MOST_ENV_OUTPUT_LINES = 10


@dataclass
class Invocation:
    options: argparse.Namespace
    words: list[str] | None  # after --
    console: Console
    secrets: Secrets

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
    def repository(self) -> Repository | None:
        return Repository.containing(self.project.root) if self.project_if_any else None

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace.open(self.project, dict(os.environ), self.secrets)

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

    def edition(self, *, claim: bool) -> "Edition":
        from tfci.release.tasks import Edition

        options = self.options
        return Edition(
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

    def recorded(self, wanted: str) -> tuple["Original", Record]:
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
        chosen = self.options.envs
        return self.workspace.selection(None if chosen is None else ",".join(chosen))

    def compose(self, selection: str) -> Config:
        config = self.workspace.compose(selection)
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
        for run_id in self.store.close_abandoned():
            self.console.notice(f"run {run_id} was killed; its record now says interrupted.")
