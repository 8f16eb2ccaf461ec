"""One run's page as one file, for TFCI_INDEX_HTML_ENABLE."""

from pathlib import Path

from tfci.dashboard import log_parts
from tfci.dashboard.first_failure import LineFinder
from tfci.dashboard.folder import write_page
from tfci.dashboard.run_page import run_page
from tfci.model.record import Record
from tfci.store.runs import LOG_FILE, RunFolder

PARTS_OF_THE_LOG = 16  # and one of each test's


def write_standalone(record: Record, folder: RunFolder, destination: Path) -> None:
    def read_log(file: str, _name: str, finder: LineFinder) -> list[log_parts.Part] | None:
        if not (path := folder.path / file).is_file():
            return None
        with path.open("rb") as log:
            most = PARTS_OF_THE_LOG if file == LOG_FILE else 1
            return log_parts.end_inline(log, path.stat().st_size, most, finder)

    write_page(destination, run_page(record, read_log, None))
