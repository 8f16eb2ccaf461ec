"""The files that a CI service reads: JUnit XML, and GitHub's step summary."""

import os
from collections.abc import Sequence
from pathlib import Path

from tfci.cli.console import Console
from tfci.jobs.junit import junit_xml
from tfci.jobs.results import CellResult
from tfci.providers.github.step_summary import step_summary
from tfci.util import files


def write_reports(
    console: Console, name: str, status: str, results: Sequence[CellResult], junit: Path | None
) -> None:
    """A report that cannot be written does not change the result."""
    try:
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with Path(summary).open("a", encoding="utf-8", errors="replace") as file:
                file.write(step_summary(name, status, results))
        if junit:
            junit.parent.mkdir(parents=True, exist_ok=True)
            files.write_atomically(junit, junit_xml(name, results))
    except OSError as error:
        console.warning(
            f"cannot write a report to {error.filename2 or error.filename}: {error.strerror}."
        )
