"""What tfci can do with a CI service. table.py lists the services."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Protocol

from tfci.jobs.results import CellResult
from tfci.model.plan import Source
from tfci.providers.logged_job import LoggedJob
from tfci.session import Session


class RemoteRun(Protocol):
    """A run or a job on the service."""

    @property
    def title(self) -> str: ...

    @property
    def is_one_job(self) -> bool: ...

    def download_log(self, destination: Path) -> None: ...

    def download_bundles(self, folder: Path) -> None: ...

    def completed(self, source: Source) -> tuple[Source, tuple[str, ...]]:
        """With what the log did not say, and notes on what that assumes."""

    def completed_job(self, job: LoggedJob) -> LoggedJob:
        """The same for a job that never used tfci."""


class Provider(Protocol):
    def run_at(self, url: str) -> RemoteRun | None: ...

    def read_log(self, file: BinaryIO, head: bytes) -> Sequence[LoggedJob]:
        """The jobs in it, if it is a log of this service. `head` is its start."""

    def write_workflows(self, session: Session, *, check: bool) -> dict[str, str]:
        """Returns what became of each file. With `check` it only calls a file stale."""

    def summarise(self, name: str, status: str, results: Sequence[CellResult]) -> None:
        """Shows results on the service's own page, if this process runs there."""
