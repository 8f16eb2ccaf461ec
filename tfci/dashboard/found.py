"""A file that may hold runs, and which names are worth a look."""

import hashlib
from collections.abc import Collection
from typing import NamedTuple

from tfci.store.place import Place
from tfci.store.runs import RECORD_FILE, STAGED_BUNDLE

WHAT_A_SOURCE_IS = "give a checkout, a folder or bucket with bundles or records, or one of those."
_SUFFIXES = (".zip", ".json")
_MARKS_A_RUN = (RECORD_FILE, STAGED_BUNDLE)
_PARTS_OF_A_RUN = ("artifacts", "inputs", "logs")


class Found(NamedTuple):
    top: Place
    name: str  # within `top`, and all of its address that a page may show
    version: str  # changes when the file does
    companions: tuple[str, ...] = ()  # in a bucket, the other files that a record needs
    is_named: bool = False  # given by the user, and so never passed over

    @property
    def address(self) -> str:
        return f"{self.top}/{self.name}"

    @property
    def key(self) -> str:
        """Stands for the address, which a site must not show."""
        return hashlib.sha256(self.address.encode(errors="surrogatepass")).hexdigest()[:16]


class Skipped(NamedTuple):
    found: Found
    reason: str


def is_searched(folder: str, siblings: Collection[str]) -> bool:
    is_part = folder in _PARTS_OF_A_RUN and any(mark in siblings for mark in _MARKS_A_RUN)
    return not is_part and not folder.startswith(".")


def may_hold_runs(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not name.startswith(".")
