"""What a site already has, so that a build does only what is new. It is only a cache."""

import json

from msgspec import Struct

from tfci.dashboard.folder import CATALOG, SiteFolder, bundled_ids
from tfci.dashboard.render import design_version
from tfci.dashboard.summary import Summary
from tfci.util import files


class Catalog(Struct):
    runs: dict[str, Summary] = {}
    # By a hash of a source file's address: its version, and the date of each run in it.
    read: dict[str, tuple[str, dict[str, str]]] = {}
    pages: dict[str, str] = {}  # what each was made from
    _saved: str = ""

    @classmethod
    def of(cls, site: SiteFolder) -> "Catalog":
        """Empty if it is damaged or another tfci wrote it. It leaves out runs that lack files."""
        try:
            text = (site.path / CATALOG).read_text()
            saved = json.loads(text)
            if saved["design"] != design_version():
                return cls()
            bundles, results = bundled_ids(site.names_in("runs")), site.names_in("tests")
            runs = {
                run.id: run
                for run in map(Summary._make, saved["runs"])
                if run.id in bundles and (not run.results or f"{run.results}.json" in results)
            }
            return cls(runs, dict(saved["read"]), dict(saved["pages"]), text)
        except (ValueError, TypeError, KeyError):
            return cls()

    def save(self, site: SiteFolder) -> None:
        document = {"runs": [*self.runs.values()], "read": self.read, "pages": self.pages}
        text = json.dumps({"design": design_version(), **document}, separators=(",", ":"))
        if text != self._saved:
            files.write_atomically(site.path / CATALOG, text)
