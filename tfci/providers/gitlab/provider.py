"""GitLab CI as a Provider."""

from collections.abc import Sequence
from typing import BinaryIO

from tfci.jobs.results import CellResult
from tfci.providers import workflow_files
from tfci.providers.gitlab.jobs import ServerJob, parse_url
from tfci.providers.gitlab.log import is_a_runners_log, read_job
from tfci.providers.gitlab.logged import GitLabJob
from tfci.providers.gitlab.pipeline import CHOICE, pipeline_of
from tfci.providers.gitlab.pipeline_file import FILE
from tfci.providers.matrix_workflow import matrix_workflows
from tfci.session import Session
from tfci.util import files

_TO_INCLUDE = ".gitlab/tfci.yml"


class GitLab:
    def run_at(self, url: str) -> ServerJob | None:
        return parse_url(url)

    def read_log(self, file: BinaryIO, head: bytes) -> list[GitLabJob]:
        return [GitLabJob(read_job(file, head))] if is_a_runners_log(head) else []

    def summarise(self, name: str, status: str, results: Sequence[CellResult]) -> None:
        """GitLab's pages show the JUnit report, and have no summary beside it."""

    def write_workflows(self, session: Session, *, check: bool) -> dict[str, str]:
        matrices, notice = matrix_workflows(session), session.reporter.notice
        main = files.text_if_any(session.checkout.top / FILE)
        is_theirs = bool(main) and not main.startswith(workflow_files.header_of("gitlab"))
        path = _TO_INCLUDE if is_theirs else FILE
        pipeline = {path: pipeline_of(matrices)}
        changes = workflow_files.update(session, "gitlab", pipeline, [_TO_INCLUDE], check=check)
        if is_theirs and _TO_INCLUDE not in main:
            notice(
                f"{FILE} is your own, so add `include: {path}` to it. It needs the stage `test`."
            )
        for each in matrices if changes[path] == "written" else ():
            for cron in each.schedules:
                notice(f"add the pipeline schedule '{cron}' (UTC), with {CHOICE}={each.slug}.")
            if each.has_dashboard and each.settings.pages:
                notice(f"the dashboard of '{each.name}', with its logs, becomes the Pages site.")
        return changes
