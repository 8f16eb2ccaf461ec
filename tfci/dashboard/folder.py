"""A site's folder. Its pages can be made again from the bundles and reports that it keeps."""

import json
import os
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from tfci.model.record import RUN_ID, TestStatus
from tfci.util import files
from tfci.util.errors import UsageError

CATALOG = "tfci-catalog.json"
HEALTH = "tfci-health.json"
_FOLDERS = ("assets", "cells", "logs", "runs", "tests")
# With a prefix, since the owner of an older site may have used the plain names.
ARTIFACTS, BRANCHES, REPORTS = "tfci-artifacts", "tfci-branches", "tfci-why"
PAGES = ("index.html", "commits.html", "history.html")


class SiteFolder(Struct, frozen=True):
    path: Path

    def bundle(self, run_id: str) -> Path:
        return self.path / f"runs/{run_id}.zip"

    def page(self, run_id: str) -> Path:
        return self.path / f"runs/{run_id}.html"

    @property
    def reports(self) -> Path:
        return self.path / REPORTS

    def logs(self, run_id: str) -> Path:
        return self.path / f"logs/{run_id}"

    def save_results(self, name: str, results: dict[str, TestStatus]) -> None:
        """Runs with equal results share a file."""
        if not (path := self.path / f"tests/{name}.json").exists():
            files.write_atomically(path, json.dumps(results))

    def results(self, name: str) -> dict[str, TestStatus]:
        path = self.path / f"tests/{name}.json"
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError):
            raise UsageError(f"{path} is damaged", "remove it, and it is made again.") from None

    def names_in(self, folder: str) -> set[str]:
        return set(os.listdir(self.path / folder))  # noqa: PTH208 (far faster)

    def keep_only(self, folder: str, names: Collection[str]) -> None:
        for name in self.names_in(folder).difference(names):
            files.remove(self.path / folder / name)

    @contextmanager
    def claimed(self) -> Iterator[Path]:
        """Waits for any other tfci that writes here. Yields a folder for drafts."""
        self._refuse_other_files()
        with files.lock(self.path / ".tfci.lock"):
            (self.path / CATALOG).open("a").close()
            for name in (*_FOLDERS, ARTIFACTS, BRANCHES, REPORTS):
                (self.path / name).mkdir(exist_ok=True)
            for leftover in self.path.glob(f"{files.DRAFT_PREFIX}*"):
                files.remove(leftover)
            with tempfile.TemporaryDirectory(prefix=files.DRAFT_PREFIX, dir=self.path) as drafts:
                yield Path(drafts)

    def _refuse_other_files(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is not a folder", "give -o a folder.")
        if any((self.path / name).exists() for name in (CATALOG, ".tfci.lock")):
            return
        for name in (*PAGES, *_FOLDERS):
            if os.path.lexists(self.path / name):
                raise UsageError(
                    f"{self.path} is not a dashboard, and one would replace its {name}",
                    f"give -o a folder of its own, such as {self.path / 'dashboard'}.",
                )


def bundled_ids(names: Collection[str]) -> set[str]:
    is_bundle = re.compile(rf"{RUN_ID}\.zip").fullmatch
    return {name.removesuffix(".zip") for name in names if is_bundle(name)}


def write_page(path: Path, text: str) -> None:
    with files.replacing(path) as draft:
        draft.write_bytes(text.encode(errors="backslashreplace"))
