"""Links to the artifacts that a release among the sources has."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from tfci.dashboard.buckets import at_hand
from tfci.dashboard.folder import ARTIFACTS, SiteFolder
from tfci.dashboard.found import Found
from tfci.dashboard.summary import Summary
from tfci.model.paths import stays_within
from tfci.model.record import Artifact
from tfci.store.download import shown
from tfci.store.place import Place
from tfci.util import codec, files

MANIFEST = "release.json"
MAX_COPIED_MB = 100  # GitHub Pages takes no larger file
_LINK = ".link"
# A browser would run these as part of the site.
_ACTIVE_SUFFIXES = (".htm", ".html", ".js", ".mjs", ".svg", ".xhtml", ".xml")


def take_released_files(
    site: SiteFolder, manifests: Sequence[Found], runs: Iterable[Summary]
) -> None:
    """A folder named by each file's hash has a copy of it, or a file with its address."""
    wanted = {each: run.version for run in runs for each in run.released}
    site.keep_only(ARTIFACTS, wanted)
    missing = wanted.keys() - site.names_in(ARTIFACTS)
    versions = {wanted[each] for each in missing}
    manifests = [each for each in manifests if each.address.split("/")[-2] in versions]
    with tempfile.TemporaryDirectory() as scratch:
        for found, path in zip(manifests, at_hand(manifests, Path(scratch)), strict=True):
            folder = Place(found.address.rpartition("/")[0])
            with suppress(OSError, ValueError):  # its runs still get the command that rebuilds
                listed = codec.decode(list[Artifact], codec.read_versioned(path, 1).get("files"))
                for each in (it for it in listed if it.sha256 in missing and stays_within(it.name)):
                    _take(folder / each.name, each, site.path / ARTIFACTS / each.sha256)


def _take(file: Place, artifact: Artifact, folder: Path) -> None:
    name = PurePosixPath(artifact.name).name
    if file.local is None:
        folder.mkdir(exist_ok=True)
        files.write_atomically(folder / _LINK, _web_address(file))
    elif _may_be_copied(file.local, artifact):
        folder.mkdir(exist_ok=True)
        name += ".download" * (name.lower().endswith(_ACTIVE_SUFFIXES) or name.startswith("."))
        with files.replacing(folder / name) as draft:
            shutil.copyfile(file.local, draft)


def _may_be_copied(path: Path, artifact: Artifact) -> bool:
    is_small = path.is_file() and path.stat().st_size <= MAX_COPIED_MB << 20
    return is_small and files.sha256(path) == artifact.sha256


def _web_address(file: Place) -> str:
    scheme, _, path = file.address.partition("://")
    if scheme != "s3":
        return f"https://storage.googleapis.com/{quote(path)}"
    if endpoint := os.environ.get("AWS_ENDPOINT_URL"):
        return f"{shown(endpoint).rstrip('/')}/{quote(path)}"
    bucket, _, key = path.partition("/")
    return f"https://{bucket}.s3.amazonaws.com/{quote(key)}"


def links_of(run: Summary, site: SiteFolder) -> dict[str, str]:
    """By each file's hash, its address from a run's page."""
    links = {}
    for each in run.released:
        for path in (site.path / ARTIFACTS / each).glob("*"):
            if path.name == _LINK and (address := path.read_text()).startswith(("http:", "https:")):
                links[each] = address
            elif not path.name.startswith("."):
                links[each] = f"../{ARTIFACTS}/{each}/{quote(os.fsencode(path.name))}"
    return links
