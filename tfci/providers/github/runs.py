"""A GitHub Actions run or job, read through the gh command, which has the user's login."""

import re
import subprocess
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.plan import Source
from tfci.providers.github.logged import ActionsJob
from tfci.providers.logged_job import LoggedJob
from tfci.util.errors import InfrastructureError, UsageError

# Only these, because other artifacts can be gigabytes of wheels.
BUNDLE_ARTIFACTS = "*tfci*"

_URL = re.compile(
    r"https://(\w[\w.-]*/[\w.-]+/[\w.-]+)/actions/runs/(\d+)"
    r"(?:/attempts/(\d+))?(?:/jobs?/(\d+))?(?:[/?#]\S*)?"
)
_WITHOUT_GH = "Without gh, download the job's raw log from its page, and give that."
_GH_NEEDS_LOGIN = 4
_OF_A_CELL = re.compile(r"tfci-(.+)\.\d+")  # in tfci's workflows, where its job has that name
_UNEXPIRED = ".artifacts[] | select(.expired | not) | .name"
_Answer = subprocess.CompletedProcess[bytes]


class ActionsRun(Struct, frozen=True):
    repository: str  # HOST/OWNER/NAME
    run: str
    attempt: str | None
    job: str | None

    @property
    def title(self) -> str:
        return f"Asking gh for run {self.run} of {self.repository}"

    @property
    def is_one_job(self) -> bool:
        return self.job is not None

    def download_log(self, destination: Path) -> None:
        """gh gives a run's log only once all its jobs have ended, and the API each job's."""
        attempt = ["--attempt", self.attempt] if self.attempt else []
        with destination.open("ab") as log:
            jobs = [self.job] if self.job else self._ended_jobs_while_it_runs()
            for job in jobs:
                _require(self._api(f"jobs/{job}/logs", stdout=log))
            if not jobs:
                _require(_gh(self, "view", self.run, *attempt, "--log", stdout=log))

    def _ended_jobs_while_it_runs(self) -> list[str]:
        """Those that failed, if any has."""
        run = f"runs/{self.run}" + (f"/attempts/{self.attempt}" if self.attempt else "")
        if self._ask(run, ".status") == ["completed"]:
            return []
        ask = '.jobs[] | "\\(.id) \\(.conclusion)"'
        jobs = [each.partition(" ") for each in self._ask(f"{run}/jobs?per_page=100", ask)]
        failed = [job for job, _, ending in jobs if ending == "failure"]
        return failed or [job for job, _, ending in jobs if ending == "success"]

    def download_bundles(self, folder: Path) -> None:
        """A run may have none, or they have expired: then the log has to do."""
        folder.mkdir()
        wanted = ["--pattern", BUNDLE_ARTIFACTS]
        if self.job:
            names, own = self._ask(f"runs/{self.run}/artifacts", _UNEXPIRED), self._job_name()
            cells = {name: _OF_A_CELL.fullmatch(name) for name in names if "tfci" in name}
            wanted = [f"--name={n}" for n, cell in cells.items() if not cell or cell[1] == own]
        if wanted:
            _gh(self, "download", self.run, *wanted, "--dir", str(folder))

    def _job_name(self) -> str:
        return "".join(self._ask(f"jobs/{self.job}", ".name")) if self.job else ""

    def _ask(self, path: str, query: str) -> list[str]:
        answer = _require(self._api(path, "--paginate", f"--jq={query}"))
        return answer.decode(errors="replace").splitlines()

    def _api(self, path: str, *options: str, stdout: IO[bytes] | int = subprocess.PIPE) -> _Answer:
        host, _, name = self.repository.partition("/")
        return _run_gh(
            ["api", f"--hostname={host}", f"repos/{name}/actions/{path}", *options], stdout
        )

    def completed_job(self, job: LoggedJob) -> LoggedJob:
        """Older runners do not log a job's name."""
        if isinstance(job, ActionsJob) and not job.log.name:
            return ActionsJob(replace(job.log, name=self._job_name()))
        return job

    def completed(self, source: Source) -> tuple[Source, tuple[str, ...]]:
        source = replace(source, remote=source.remote or f"https://{self.repository}")
        if source.commit:
            return source, ()
        answer = _require(_gh(self, "view", self.run, "--json=headSha", "--jq=.headSha"))
        return replace(source, commit=answer.decode().strip()), (
            "the log names no commit, so this takes the run's head. "
            "For a pull request, CI may have tested its merge instead.",
        )


def parse_url(url: str) -> ActionsRun | None:
    match = _URL.fullmatch(url)
    return ActionsRun(*match.groups()) if match else None


def _gh(page: ActionsRun, *arguments: str, stdout: IO[bytes] | int = subprocess.PIPE) -> _Answer:
    return _run_gh(["run", *arguments, "--repo", page.repository], stdout)


def _run_gh(arguments: list[str], stdout: IO[bytes] | int) -> _Answer:
    command = ["gh", *arguments]
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, check=False
        )
    except FileNotFoundError:
        raise UsageError(
            "a GitHub Actions URL needs the gh command", f"install it. {_WITHOUT_GH}"
        ) from None


def _require(result: _Answer) -> bytes:
    if result.returncode == 0:
        return result.stdout
    complaint = result.stderr.decode(errors="replace").strip().partition("\n")[0]
    is_ours = result.returncode == _GH_NEEDS_LOGIN or re.search(r"HTTP 4\d\d|progress", complaint)
    raise (UsageError if is_ours else InfrastructureError)(
        f"gh could not read the run: {complaint}", f"check `gh auth status`. {_WITHOUT_GH}"
    )
