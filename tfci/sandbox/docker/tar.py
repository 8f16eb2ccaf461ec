"""The small tar files in which an engine takes and gives files."""

import io
import tarfile
from collections.abc import Mapping


def archive(
    contents: Mapping[str, bytes],
    folders: Mapping[str, int] | None = None,
    links: Mapping[str, str] | None = None,
) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, mode in (folders or {}).items():
            member = tarfile.TarInfo(name)
            member.type, member.mode = tarfile.DIRTYPE, mode
            tar.addfile(member)
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        for name, target in (links or {}).items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
    return buffer.getvalue()


def only_file(packed: bytes) -> bytes:
    """Empty if it is a link or a folder."""
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        member = tar.getmembers()[0]
        content = tar.extractfile(member) if member.isfile() else None
        return content.read() if content else b""
