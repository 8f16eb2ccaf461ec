"""Reading what `docker save` gives."""

import hashlib
import json
import tarfile
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

_LONGEST_CONFIGURATION = 4 << 20
_BUFFER_BYTES = 1 << 20


def configuration_hash(stream: IO[bytes], details: Mapping[str, Any]) -> str | None:
    """That of the inspected image, which may be one of several. It reads no further than that."""
    wanted = (details["Architecture"], details["RootFS"].get("Layers") or [])
    with (
        suppress(tarfile.TarError),
        tarfile.open(fileobj=stream, mode="r|", bufsize=_BUFFER_BYTES) as tar,
    ):
        for member in tar:
            is_small = member.isfile() and member.size <= _LONGEST_CONFIGURATION
            if file := is_small and tar.extractfile(member):
                content = file.read()
                if _contents(content) == wanted:
                    return f"sha256:{hashlib.sha256(content).hexdigest()}"
    return None


def _contents(blob: bytes) -> tuple[str, list[str]] | None:
    """None unless it is a configuration."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        configuration = json.loads(blob)
        return configuration["architecture"], configuration["rootfs"]["diff_ids"] or []
    return None
