"""A run's own page in its output folder."""

from pathlib import Path

from tfci.cli.console import Console
from tfci.config import settings
from tfci.store.runs import Run
from tfci.util import files
from tfci.util.errors import from_os_error

PAGE = "index.html"


def write_if_enabled(console: Console, run: Run, output: Path) -> None:
    """A page that cannot be written does not change the result."""
    if not settings.INDEX_HTML.is_on(run.record.variables):
        return
    if any(artifact.name == PAGE for artifact in run.record.artifacts):
        console.warning(f"the job's own {PAGE} is an artifact, so the run's page is not written.")
        return
    from tfci.dashboard.standalone import write_standalone

    try:
        write_standalone(run.record, run.folder, files.make_ignored(output) / PAGE)
        console.aside(f"the run's page is {output / PAGE}")
    except OSError as error:
        console.warning(f"cannot write the run's page: {from_os_error(error).message}.")
