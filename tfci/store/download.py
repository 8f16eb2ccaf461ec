"""Bringing a URL's contents into a file, within a size limit."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from msgspec.structs import replace

from tfci.model.reporter import Reporter
from tfci.store.bundle import MAX_UNPACKED_GB
from tfci.store.place import BUCKET_EXTRAS, NoAccess, Place
from tfci.util.errors import InfrastructureError, UsageError, root_cause

_TIMEOUT_SECONDS = 60
_BLOCK_BYTES = 1 << 20
_BY_HAND = "check the address. If it needs a login, download the file and give tfci its path."


def is_url(text: str) -> bool:
    return re.fullmatch(r"[a-z][a-z0-9+]*://\S+", text) is not None


def shown(url: str) -> str:
    """Without a login, or the query that signs it."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


def beside(url: str, name: str) -> str:
    return f"{re.split('[?#]', url)[0].rpartition('/')[0]}/{name}"


def save(stream: IO[bytes], destination: Path, name: str) -> None:
    _save_blocks(iter(lambda: stream.read(_BLOCK_BYTES), b""), destination, name)


def _save_blocks(blocks: Iterable[bytes], destination: Path, name: str) -> None:
    with destination.open("wb") as file:
        for block in blocks:
            file.write(block)
            _check_size(file.tell(), name)


def _check_size(size: int, name: str) -> None:
    if size > MAX_UNPACKED_GB << 30:
        raise UsageError(
            f"{name} is over the limit of {MAX_UNPACKED_GB} GB",
            "if it is a log, give only its end.",
        )


def fetch(url: str, destination: Path, reporter: Reporter) -> None:
    scheme = url.partition(":")[0]
    if scheme not in ("http", "https", "file", *BUCKET_EXTRAS):
        raise UsageError(f"tfci cannot read {scheme}:// URLs", "it reads http(s), s3, gs and file.")
    with reporter.progress(f"Downloading {shown(url)}"):
        if scheme.startswith("http"):
            over_http(url, destination)
        elif scheme == "file":
            _from_disk(url, destination)
        else:
            _from_bucket(url, destination)


def over_http(url: str, destination: Path, token: str = "") -> None:
    """requests does not pass the token on to another host."""
    import requests

    name, headers = shown(url), {"Authorization": f"Bearer {token}"} if token else {}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            if not response.ok:
                kind = InfrastructureError if response.status_code >= 500 else UsageError
                raise kind(f"{name} answers {response.status_code} {response.reason}", _BY_HAND)
            length = response.headers.get("Content-Length", "")
            _check_size(int(length) if length.isdecimal() else 0, name)
            _save_blocks(response.iter_content(_BLOCK_BYTES), destination, name)
    except ValueError:
        raise UsageError(f"{name} is not a valid URL", "check the address.") from None
    except requests.RequestException as error:
        raise InfrastructureError(
            f"cannot download {name}: {root_cause(error)}", "check the address and the network."
        ) from None


def _from_disk(url: str, destination: Path) -> None:
    path = Path(url.removeprefix("file://"))
    if not os.path.exists(path):  # noqa: PTH110 (it never raises)
        # A browser gives a file's address with escapes, and with the place on the page.
        path = Path(unquote(re.split("[?#]", str(path))[0], errors="surrogateescape"))
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113
        raise _unreadable(url)
    with path.open("rb") as file:
        save(file, destination, url)


def _from_bucket(url: str, destination: Path) -> None:
    place = Place.at(url, destination.parent, "SOURCE")
    try:
        size = place.size()
    except NoAccess:
        place = replace(place, anonymous=True)  # a public bucket needs no account
        size = place.size()
    _check_size(size or 0, url)
    if size is None or (copy := place.fetch(destination.parent)) is None:
        raise _unreadable(url)
    copy.replace(destination)


def _unreadable(url: str) -> UsageError:
    return UsageError(f"{url} is not a file that you can read", _BY_HAND)
