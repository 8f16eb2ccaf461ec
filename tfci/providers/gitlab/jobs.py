"""A job on a GitLab server. Its API needs a token, and a public project's pages do not."""

import json
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.plan import GIT_OBJECT_ID, Source
from tfci.providers.commit_files import Yaml, mapping, text
from tfci.providers.gitlab.logged import GitLabJob, Told
from tfci.providers.logged_job import LoggedJob
from tfci.store import download
from tfci.store.bundle import open_zip
from tfci.store.runs import STAGED_BUNDLE
from tfci.util.errors import UsageError

_URL = re.compile(
    r"(https?://\w[\w.-]*(?::\d+)?)/([\w.-]+(?:/[\w.-]+)+)/-/(jobs|pipelines)/(\d+)"
    r"(?:/raw|/viewer|/)?(?:[?#]\S*)?"
)
_LONGEST_ANSWER = 1 << 20


class ServerJob(Struct, frozen=True):
    server: str
    project: str
    id: str

    @property
    def title(self) -> str:
        return f"Asking {self.server} for job {self.id} of {self.project}"

    @property
    def is_one_job(self) -> bool:
        return True

    @property
    def _token(self) -> str:
        """As with glab, it is for one server."""
        own = os.environ.get("GITLAB_HOST", "").rstrip("/") or "gitlab.com"
        is_for_it = self.server == (own if "://" in own else f"https://{own}")
        return os.environ.get("GITLAB_TOKEN", "") if is_for_it else ""

    def _get(self, in_the_api: str, as_a_page: str | None, destination: Path) -> None:
        url = f"{self.server}/api/v4/projects/{quote(self.project, safe='')}/{in_the_api}"
        if as_a_page and not self._token:
            url = f"{self.server}/{self.project}/-/jobs/{self.id}/{as_a_page}"
        download.over_http(url, destination, self._token)

    def _ask(self, path: str) -> Yaml:
        """Empty if the server does not tell."""
        with tempfile.NamedTemporaryFile() as answer, suppress(UsageError, ValueError):
            self._get(path, None, Path(answer.name))
            return mapping(json.loads(answer.read(_LONGEST_ANSWER)))
        return {}

    def download_log(self, destination: Path) -> None:
        hint = (
            "if the project is private, set GITLAB_TOKEN to a token with read_api, and "
            f"GITLAB_HOST={self.server}. Or download the raw log, and give its path."
        )
        try:
            self._get(f"jobs/{self.id}/trace", "raw", destination)
        except UsageError as error:
            raise UsageError(error.message, hint) from None
        with destination.open("rb") as log:
            if log.read(100).lstrip().lower().startswith(b"<!doctype html"):
                raise UsageError(f"{self.server} gives a page in place of the job's log", hint)

    def download_bundles(self, folder: Path) -> None:
        """It may have no artifacts, or they have expired: then the log has to do."""
        folder.mkdir()
        with tempfile.NamedTemporaryFile() as whole, suppress(UsageError, ValueError):
            self._get(f"jobs/{self.id}/artifacts", "artifacts/download", Path(whole.name))
            with open_zip(Path(whole.name), "the job's artifacts") as archive:
                for name in archive.namelist():
                    if name.endswith(STAGED_BUNDLE):
                        archive.extract(name, folder)

    def completed(self, source: Source) -> tuple[Source, tuple[str, ...]]:
        commit = source.commit or _commit_in(self._ask(f"jobs/{self.id}").get("commit"))
        remote = source.remote or f"{self.server}/{self.project}.git"
        return replace(source, remote=remote, commit=commit), ()

    def completed_job(self, job: LoggedJob) -> LoggedJob:
        if not isinstance(job, GitLabJob):
            return job
        about, short = self._ask(f"jobs/{self.id}"), job.source.commit or ""
        commit = _commit_in(
            about.get("commit") or (short and self._ask(f"repository/commits/{short}"))
        )
        pipeline = mapping(about.get("pipeline"))
        variables = {
            "CI_SERVER_URL": self.server,
            "CI_PROJECT_URL": f"{self.server}/{self.project}",
            "CI_JOB_ID": self.id,
            **{f"CI_PIPELINE_{n.upper()}": pipeline.get(n) for n in ("id", "iid", "source")},
        }
        told = Told(
            name=text(about.get("name")) or None,
            remote=f"{self.server}/{self.project}.git",
            commit=commit if commit and commit.startswith(short) else None,
            is_tag=about.get("tag") if isinstance(about.get("tag"), bool) else None,
            variables={name: text(str(value)) for name, value in variables.items() if value},
        )
        return replace(job, told=told)


def _commit_in(answer: object) -> str | None:
    commit = text(mapping(answer).get("id"))
    return commit if re.fullmatch(GIT_OBJECT_ID, commit) else None


def parse_url(url: str) -> ServerJob | None:
    match = _URL.fullmatch(url)
    if match and match[3] == "pipelines":
        raise UsageError("that is the URL of a whole pipeline", "give that of one of its jobs.")
    return ServerJob(match[1], match[2], match[4]) if match else None
