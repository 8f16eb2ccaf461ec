"""A GitHub Actions run or job, read through the gh command, which has the user's login."""

import re
import subprocess
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from tfci.replay.original import Original
from tfci.util.errors import InfrastructureError, UsageError

# Only these, because other artifacts can be gigabytes of wheels.
BUNDLE_ARTIFACTS = "*tfci*"

_URL = re.compile(
    r"https://(\w[\w.-]*/[\w.-]+/[\w.-]+)/actions/runs/(\d+)"
    r"(?:/attempts/(\d+))?(?:/jobs?/(\d+))?(?:[/?#]\S*)?"
)
_WITHOUT_GH = "Without gh, copy the end of the log from the page into `tfci repro -`."
_GH_NEEDS_LOGIN = 4


class Page(Struct, frozen=True):
    repository: str  # HOST/OWNER/NAME
    run: str
    attempt: str | None
    job: str | None


def parse_url(url: str) -> Page | None:
    match = _URL.fullmatch(url)
    return Page(*match.groups()) if match else None


def download_log(page: Page, destination: Path) -> None:
    which = ["--job", page.job] if page.job else [page.run]
    which += ["--attempt", page.attempt] if page.attempt else []
    with destination.open("wb") as log:
        _require(_gh(page, "view", *which, "--log", stdout=log))


def download_bundles(page: Page, folder: Path) -> None:
    """A run may have none, or they have expired: then the log has to do."""
    folder.mkdir()
    _gh(page, "download", page.run, "--pattern", BUNDLE_ARTIFACTS, "--dir", str(folder))


def with_source(original: Original, page: Page) -> Original:
    """Fills in what the log did not say."""
    source = original.recipe.source
    source = replace(source, remote=source.remote or f"https://{page.repository}")
    if source.commit is None:
        answer = _require(_gh(page, "view", page.run, "--json=headSha", "--jq=.headSha"))
        source = replace(source, commit=answer.decode().strip())
        original = original.noting(
            "the log names no commit, so this takes the run's head. "
            "For a pull request, CI may have tested its merge instead."
        )
    return replace(original, recipe=replace(original.recipe, source=source))


def _gh(
    page: Page, *arguments: str, stdout: IO[bytes] | int = subprocess.PIPE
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
