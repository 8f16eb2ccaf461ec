"""A project as one caller sees it: its jobs, the caller's variables, and the secrets in them."""

from collections.abc import Mapping

from msgspec import Struct

from tfci.config.compose import Config, compose
from tfci.config.jobs import JobsFile, load_jobs
from tfci.config.project import Project
from tfci.util.masking import Secrets


class Workspace(Struct, frozen=True):
    project: Project
    jobs: JobsFile
    caller: Mapping[str, str]
    secrets: Secrets

    @classmethod
    def open(cls, project: Project, caller: Mapping[str, str], secrets: Secrets) -> "Workspace":
        jobs = load_jobs(project)
        secrets.declared |= jobs.secret_names()
        secrets.learn(caller.items())
        return cls(project, jobs, caller, secrets)

    def selection(self, chosen: str | None) -> str:
        """The value of TFCI: the one chosen with -e, else the caller's, else the project's."""
        return chosen if chosen is not None else self.caller.get("TFCI") or self.jobs.default

    def compose(self, selection: str) -> Config:
        return compose(self.project, selection, self.caller, self.secrets)
