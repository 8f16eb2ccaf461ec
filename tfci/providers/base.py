"""What tfci can do with a CI service. table.py lists the services."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from tfci.jobs.results import CellResult
from tfci.model.plan import Source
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


class Provider(Protocol):
    def run_at(self, url: str) -> RemoteRun | None: ...

    def write_workflows(self, session: Session, *, check: bool) -> dict[str, str]:
        """Returns what became of each file. With `check` it only calls a file stale."""

    def summarise(self, name: str, status: str, results: Sequence[CellResult]) -> None:
        """Shows results on the service's own page, if this process runs there."""
