"""Reading what `docker save` gives."""

import hashlib
import json
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import IO, Any

_LONGEST_DOCUMENT = 4 << 20
_BUFFER_BYTES = 1 << 20


def configuration_hash(stream: IO[bytes], details: Mapping[str, Any]) -> str | None:
    """That of the inspected image, which may be one of several. It stops once it knows."""
    architecture, layers = details["Architecture"], details["RootFS"].get("Layers") or []
    documents = {}
    for digest, document in _documents(stream):
        documents[digest] = document
        with suppress(LookupError, TypeError):
            if (document["architecture"], document["rootfs"]["diff_ids"]) == (architecture, layers):
                return digest
    # A pull skips a layer that is unpacked already, and the export then has only the manifests.
    with suppress(LookupError, TypeError, ValueError):
        manifest = documents[details["Id"]]
        if "manifests" in manifest:
            (manifest,) = (
                documents[each["digest"]]
                for each in manifest["manifests"]
                if each["digest"] in documents and each["platform"]["architecture"] == architecture
            )
        return str(manifest["config"]["digest"])
    return None


def _documents(stream: IO[bytes]) -> Iterator[tuple[str, Any]]:
    """The hash and the contents of each JSON file."""
    try:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=_BUFFER_BYTES) as tar:
            for member in tar:
                is_small = member.isfile() and member.size <= _LONGEST_DOCUMENT
                if file := is_small and tar.extractfile(member):
                    content = file.read()
                    with suppress(ValueError, RecursionError):
                        yield f"sha256:{hashlib.sha256(content).hexdigest()}", json.loads(content)
    except tarfile.TarError as error:
        raise ConnectionError("its answer is cut short") from error
