"""GitHub Actions as a Provider."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from tfci.config.project import JOBS_FILE
from tfci.jobs.results import CellResult
from tfci.providers.github.dashboard_job import DEPLOY
from tfci.providers.github.log import is_an_actions_log, read_jobs
from tfci.providers.github.logged import ActionsJob
from tfci.providers.github.runs import ActionsRun, parse_url
from tfci.providers.github.step_summary import step_summary
from tfci.providers.github.workflows import FOLDER, HEADER, workflows
from tfci.session import Session
from tfci.util import files
from tfci.util.errors import UsageError


class GitHub:
    def run_at(self, url: str) -> ActionsRun | None:
        return parse_url(url)

    def read_log(self, file: BinaryIO, head: bytes) -> list[ActionsJob]:
        return [*map(ActionsJob, read_jobs(file, head))] if is_an_actions_log(head) else []

    def summarise(self, name: str, status: str, results: Sequence[CellResult]) -> None:
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with Path(summary).open("a", encoding="utf-8", errors="replace") as file:
                file.write(step_summary(name, status, results))

    def write_workflows(self, session: Session, *, check: bool) -> dict[str, str]:
        checkout = session.checkout
        if not checkout.jobs.matrices:
            raise UsageError(
                f"{JOBS_FILE} has no matrix", "a workflow runs one: add it to `matrices`."
            )
        if checkout.root != ".":
            raise UsageError(
                "GitHub reads workflows only at the top of a repository, "
                "and this project is below it",
                f"move {JOBS_FILE} to {checkout.top}.",
            )
        # The files must not depend on who writes them.
        caller = {name: v for name, v in session.caller.items() if not name.startswith("TFCI")}
        wanted, folder = workflows(replace(session, caller=caller)), checkout.top / FOLDER
        present = {path.name: files.text_if_any(path) for path in sorted(folder.glob("tfci-*.yml"))}
        ours = {name for name, text in present.items() if text.startswith(HEADER)}
        if taken := min(wanted.keys() & present.keys() - ours, default=None):
            raise UsageError(f"tfci did not write {FOLDER}/{taken}", "rename that file.")
        changes = dict.fromkeys(wanted, "unchanged")
        for name in sorted(
            name for name in {*wanted, *ours} if wanted.get(name) != present.get(name)
        ):
            changes[name] = "stale" if check else "written" if name in wanted else "removed"
            if changes[name] == "written":
                folder.mkdir(parents=True, exist_ok=True)
                files.write_atomically(folder / name, wanted[name])
            elif not check:
                (folder / name).unlink()
        if any(DEPLOY in wanted[name] and DEPLOY not in present.get(name, "") for name in wanted):
            session.reporter.notice(
                "the dashboard, with its logs, becomes this repository's GitHub Pages site. "
                "`pages: false` under `workflows` keeps it as an artifact only."
            )
        return {f"{FOLDER}/{name}": change for name, change in changes.items()}
