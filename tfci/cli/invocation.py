"""What every command starts from."""

import argparse
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tfci.cli.console import Console
from tfci.config.compose import Config
from tfci.config.project import Project
from tfci.config.workspace import Workspace
from tfci.model.errors import UsageError
from tfci.model.folders import Cache
from tfci.model.masking import Secrets
from tfci.sandbox.leftovers import end_abandoned
from tfci.store.runs import Store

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
    def workspace(self) -> Workspace:
        return Workspace.open(self.project, os.environ, self.secrets)

    @cached_property
    def store(self) -> Store:
        return Store.of_checkout(self.project.root)

    @cached_property
    def cache(self) -> Cache:
        return Cache.of_user()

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
        with suppress(UsageError):  # outside a project there are no records
            for run_id in self.store.close_abandoned():
                self.console.notice(f"run {run_id} was killed; its record now says interrupted.")
