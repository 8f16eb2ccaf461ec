"""What a CI service reads of results: JUnit XML, and a summary of its own."""

from collections.abc import Sequence
from pathlib import Path

from tfci.jobs.junit import junit_xml
from tfci.jobs.results import CellResult
from tfci.model.reporter import Reporter
from tfci.providers.table import PROVIDERS
from tfci.util import files


def write_reports(
    reporter: Reporter, name: str, status: str, results: Sequence[CellResult], junit: Path | None
) -> None:
    """A report that cannot be written does not change the result."""
    try:
        for provider in PROVIDERS.values():
            provider.summarise(name, status, results)
        if junit:
            junit.parent.mkdir(parents=True, exist_ok=True)
            files.write_atomically(junit, junit_xml(name, results))
    except OSError as error:
        reporter.warning(
            f"cannot write a report to {error.filename2 or error.filename}: {error.strerror}."
        )
