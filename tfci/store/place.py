"""A file or folder on this machine or in a bucket, through fsspec."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from msgspec import Struct

from tfci.util import files
from tfci.util.errors import InfrastructureError, UsageError, root_cause

BUCKET_EXTRAS = {"s3": "s3", "gs": "gs", "gcs": "gs"}  # by scheme
_VERSION_KEYS = ("size", "ETag", "etag")


class NoAccess(UsageError):
    pass


class Place(Struct, frozen=True):
    address: str  # an absolute path, or a bucket's URL
    anonymous: bool = False

    @classmethod
    def at(cls, text: str, root: Path, given_as: str) -> "Place":
        scheme, is_url, rest = text.partition("://")
        if not is_url or scheme == "file":
            path = unquote(rest) if is_url else os.path.expanduser(text)  # noqa: PTH111
            return cls(os.path.normpath(root / path))
        if scheme not in BUCKET_EXTRAS or not rest.strip("/"):
            raise UsageError(
                f"{given_as}: tfci cannot use {text}",
                "give a folder, or a URL such as s3://BUCKET/PATH or gs://BUCKET/PATH.",
            )
        return cls(text.rstrip("/"))

    def __str__(self) -> str:
        return self.address

    def __truediv__(self, name: str) -> "Place":
        return Place(f"{self.address}/{name}", self.anonymous)

    @property
    def local(self) -> Path | None:
        return Path(self.address) if self.address.startswith("/") else None

    def names(self) -> list[str]:
        """Of a folder's entries, in order."""
        with self._filesystem() as filesystem, suppress(FileNotFoundError):
            entries = filesystem.ls(self.address, detail=False)
            return sorted(entry.rstrip("/").rpartition("/")[2] for entry in entries)
        return []

    def versions(self) -> dict[str, str]:
        """For each file below, a text that changes when it does. This file itself has no name."""
        top = self.address.split("://")[-1]
        with self._filesystem() as filesystem, suppress(FileNotFoundError):
            return {
                name.removeprefix(top).lstrip("/"): str([info.get(key) for key in _VERSION_KEYS])
                for name, info in filesystem.find(self.address, detail=True).items()
                if info["type"] == "file"
            }
        return {}

    def size(self) -> int | None:
        """None unless it is a file."""
        with self._filesystem() as filesystem, suppress(FileNotFoundError):
            facts = filesystem.info(self.address)
            return int(facts["size"]) if facts["type"] == "file" else None
        return None

    def exists(self) -> bool:
        # fsspec's own `exists` says no to any error, such as a refused login.
        with self._filesystem() as filesystem, suppress(FileNotFoundError):
            return bool(filesystem.info(self.address))
        return False

    def read(self) -> bytes | None:
        with self._filesystem() as filesystem, suppress(FileNotFoundError):
            return bytes(filesystem.cat_file(self.address))
        return None

    def fetch(self, scratch: Path) -> Path | None:
        """The file on this machine: where it is, or a copy in `scratch`."""
        if self.local:
            return self.local if self.local.is_file() else None
        copy = scratch / os.urandom(8).hex()
        with self._filesystem() as filesystem, suppress(FileNotFoundError):
            filesystem.get_file(self.address, str(copy))
            return copy
        return None

    def sha256(self) -> str | None:
        with tempfile.TemporaryDirectory() as scratch:
            copy = self.fetch(Path(scratch))
            return files.sha256(copy) if copy else None

    def write(self, content: Path | bytes, *, overwrite: bool = False) -> bool:
        """The file appears whole or not at all. False if it was there, and so stays as it is."""
        if isinstance(content, bytes):
            with tempfile.TemporaryDirectory() as scratch:
                # A bucket takes the content type from the name.
                source = Path(scratch, self.address.rpartition("/")[2])
                source.write_bytes(content)
                return self.write(source, overwrite=overwrite)
        # Not every S3 service heeds the condition that "create" sends.
        if not overwrite and self.exists():
            return False
        try:
            self._put(content, overwrite)
        except (OSError, InfrastructureError):
            # Another writer may have been quicker, which each driver reports in its own way.
            if overwrite or not self.exists():
                raise
            return False
        return True

    def _put(self, source: Path, overwrite: bool) -> None:
        if self.local:
            self.local.parent.mkdir(parents=True, exist_ok=True)
            with files.replacing(self.local, overwrite=overwrite) as draft:
                shutil.copyfile(source, draft)
            return
        with self._filesystem() as filesystem:
            filesystem.put_file(
                str(source), self.address, mode="overwrite" if overwrite else "create"
            )

    @contextmanager
    def _filesystem(self) -> Iterator[Any]:
        import fsspec

        if self.local:
            yield fsspec.filesystem("file")
            return
        scheme = self.address.partition(":")[0]
        no_login: dict[str, object] = {"anon": True} if scheme == "s3" else {"token": "anon"}
        login = no_login if self.anonymous else {}
        try:
            yield fsspec.filesystem(scheme, use_listings_cache=False, **login)
        except ImportError:
            raise UsageError(
                f"{scheme}:// URLs need a driver that is not installed",
                f"install tfci with its `{BUCKET_EXTRAS[scheme]}` extra.",
            ) from None
        except Exception as error:  # each driver has exceptions of its own
            if _is_refusal(error):
                raise NoAccess(
                    f"no access to {self}: {error}",
                    "set the bucket's usual variables, such as AWS_ACCESS_KEY_ID and "
                    "AWS_SECRET_ACCESS_KEY, or GOOGLE_APPLICATION_CREDENTIALS.",
                ) from None
            raise InfrastructureError(
                f"cannot use {self}: {root_cause(error)}",
                "check that the bucket exists and can be reached, and try again.",
            ) from None


def _is_refusal(error: Exception) -> bool:
    of_s3fs = isinstance(error, PermissionError) or "Credentials" in type(error).__name__
    of_gcsfs = str(error).startswith("Forbidden") or getattr(error, "code", None) == 401
    return of_s3fs or of_gcsfs
