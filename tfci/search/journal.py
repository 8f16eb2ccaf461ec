"""The runs that an unfinished search has made, so that it can go on from there."""

from pathlib import Path

from tfci.model.record import Record
from tfci.store.records import read_record
from tfci.store.runs import RunFolder, Store
from tfci.util import files


class Journal:
    """An empty file for each run, named TRIAL-RUN, which a kill cannot leave half written."""

    def __init__(self, store: Store, search: str) -> None:
        self._store = store
        self._folder = store.searches / search
        self._unused: list[Path] = sorted(self._folder.glob("*"))

    def recall(self, trial: str) -> Record | None:
        """Gives each run once, oldest first."""
        for entry in [each for each in self._unused if each.name.startswith(f"{trial}-")]:
            self._unused.remove(entry)
            run = RunFolder(self._store.runs_folder / entry.name.partition("-")[2])
            if run.record_file.is_file():
                return read_record(run.record_file)
        return None

    def note(self, trial: str, run: RunFolder) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / f"{trial}-{run.path.name}").touch()

    def close(self) -> None:
        """The next search starts afresh, since the machine may have changed by then."""
        files.remove(self._folder)
