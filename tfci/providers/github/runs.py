"""A GitHub Actions run or job, read through the gh command, which has the user's login."""

import re
import subprocess
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.plan import Source
from tfci.util.errors import InfrastructureError, UsageError

# Only these, because other artifacts can be gigabytes of wheels.
BUNDLE_ARTIFACTS = "*tfci*"

_URL = re.compile(
    r"https://(\w[\w.-]*/[\w.-]+/[\w.-]+)/actions/runs/(\d+)"
    r"(?:/attempts/(\d+))?(?:/jobs?/(\d+))?(?:[/?#]\S*)?"
)
_WITHOUT_GH = "Without gh, copy the end of the log from the page into `tfci repro -`."
_GH_NEEDS_LOGIN = 4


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
        which = ["--job", self.job] if self.job else [self.run]
        which += ["--attempt", self.attempt] if self.attempt else []
        with destination.open("wb") as log:
            _require(_gh(self, "view", *which, "--log", stdout=log))

    def download_bundles(self, folder: Path) -> None:
        """A run may have none, or they have expired: then the log has to do."""
        folder.mkdir()
        _gh(self, "download", self.run, "--pattern", BUNDLE_ARTIFACTS, "--dir", str(folder))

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


def _gh(
    page: ActionsRun, *arguments: str, stdout: IO[bytes] | int = subprocess.PIPE
) -> "subprocess.CompletedProcess[bytes]":
    command = ["gh", "run", *arguments, "--repo", page.repository]
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, check=False
        )
    except FileNotFoundError:
        raise UsageError(
            "a GitHub Actions URL needs the gh command", f"install it. {_WITHOUT_GH}"
        ) from None


def _require(result: "subprocess.CompletedProcess[bytes]") -> bytes:
    if result.returncode == 0:
        return result.stdout
    complaint = result.stderr.decode(errors="replace").strip().partition("\n")[0]
    is_ours = result.returncode == _GH_NEEDS_LOGIN or re.search(r"HTTP 4\d\d|progress", complaint)
    raise (UsageError if is_ours else InfrastructureError)(
        f"gh could not read the run: {complaint}", f"check `gh auth status`. {_WITHOUT_GH}"
    )
