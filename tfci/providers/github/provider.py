"""GitHub Actions as a Provider."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from tfci.jobs.results import CellResult
from tfci.providers import workflow_files
from tfci.providers.github.dashboard_job import UPLOAD_PAGES
from tfci.providers.github.log import is_an_actions_log, read_jobs
from tfci.providers.github.logged import ActionsJob
from tfci.providers.github.runs import ActionsRun, parse_url
from tfci.providers.github.step_summary import step_summary
from tfci.providers.github.workflow_file import FOLDER
from tfci.providers.github.workflows import workflow_of
from tfci.providers.matrix_workflow import matrix_workflows
from tfci.session import Session
from tfci.util import files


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
        top, matrices = session.checkout.top, matrix_workflows(session)
        wanted = {f"{FOLDER}/tfci-{each.slug}.yml": workflow_of(each) for each in matrices}
        earlier = [f"{FOLDER}/{path.name}" for path in (top / FOLDER).glob("tfci-*.yml")]
        had_pages = any(UPLOAD_PAGES in files.text_if_any(top / name) for name in earlier)
        changes = workflow_files.update(session, "github", wanted, earlier, check=check)
        if not had_pages and any(each.has_dashboard and each.settings.pages for each in matrices):
            session.reporter.notice(
                "the dashboard, with its logs, becomes this repository's GitHub Pages site. "
                "`pages: false` under `workflows` keeps it as an artifact only."
            )
        return changes
