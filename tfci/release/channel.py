"""The layout of a channel's folder or bucket. docs/reference/releases.md describes it."""

import html
import tempfile
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct
from packaging.version import InvalidVersion, Version

from tfci.model.record import Artifact
from tfci.store.place import Place
from tfci.util import codec
from tfci.util.errors import UsageError

MANIFEST = "release.json"
CLAIM = "release.claim"
MANIFEST_FORMAT = 1
RECORDS = "records"


class Manifest(Struct, frozen=True, kw_only=True):
    """Its arrival completes a version, which then takes no more files."""

    format: int = MANIFEST_FORMAT
    channel: str
    version: str
    commit: str | None
    files: tuple[Artifact, ...]
    runs: dict[str, str]  # each cell's record, within the version's folder


class ChannelFolder(Struct, frozen=True):
    top: Place
    version: str

    def __truediv__(self, name: str) -> Place:
        return self.top / self.version / name

    def manifest(self) -> Manifest | None:
        with tempfile.TemporaryDirectory() as scratch:
            path = (self / MANIFEST).fetch(Path(scratch))
            if path is None:
                return None
            try:
                return codec.decode(Manifest, codec.read_versioned(path, MANIFEST_FORMAT))
            except ValueError as problem:
                raise UsageError(
                    f"cannot read {self / MANIFEST}: {problem}", "publish to another folder."
                ) from None

    def latest(self) -> Version | None:
        text = (self.top / "latest").read()
        try:
            return None if text is None else Version(text.decode("utf-8-sig", "replace"))
        except InvalidVersion:
            raise UsageError(
                f"{self.top / 'latest'} does not hold a version", "publish to another folder."
            ) from None

    def move_latest(self, manifest: Manifest) -> str:
        """Never backwards. Returns the version that is the latest now."""
        if (latest := self.latest()) and latest > Version(self.version):
            return str(latest)
        links = (
            f'<a href="{quote(f"{self.version}/{each.name}")}#sha256={quote(each.sha256)}">'
            f"{html.escape(each.name)}</a><br>\n"
            for each in manifest.files
        )
        page = f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>{self.version}</title>\n'
        (self.top / "latest.html").write((page + "".join(links)).encode(), overwrite=True)
        (self.top / "latest").write(f"{self.version}\n".encode(), overwrite=True)
        return self.version
