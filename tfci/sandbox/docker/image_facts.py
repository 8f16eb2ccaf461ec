"""An image's id and registry digest, on the engines whose own answers mean something else.

Docker's classic store names an image by the hash of its configuration, and lists a digest only once
a registry has it. Docker's containerd store names it by its index, which changes with each
attestation. That store and Podman list a digest for every name that an image has.
"""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tfci.model.configured import repository_of
from tfci.sandbox.docker.engine import Engine
from tfci.sandbox.docker.transport import Refusal
from tfci.util import files
from tfci.util.fingerprint import fingerprint
from tfci.util.folders import Cache

_FIRST_API_WITH_ORIGINS = (1, 53)
_PLAIN_NO = re.compile(r"(?i)unknown|not found|denied|unauthorized|no such manifest")
_SILENT_SECONDS = 24 * 3600  # or else each run on a closed network would wait for the registry


class _Note(msgspec.Struct):
    """What was slow to find out about an image."""

    engines_id: str
    identity: str | None = None
    in_a_registry: list[str] = []
    silent_until: float = 0


def is_in_containerd(details: Mapping[str, Any]) -> bool:
    digests = details.get("RepoDigests") or []
    return "Descriptor" in details or any(each.endswith(details["Id"]) for each in digests)


def identity_of(engine: Engine, details: Mapping[str, Any]) -> str:
    """The hash of its configuration."""
    if not is_in_containerd(details):
        return str(details["Id"])
    note = _note_of(details)
    if note.identity is None:
        from tfci.sandbox.docker.client import Client
        from tfci.sandbox.docker.exported import configuration_hash

        # The engine has no other way to show the configuration's own bytes.
        with suppress(Refusal), Client(engine.address).export(note.engines_id) as stream:
            note.identity = configuration_hash(stream, details) or note.engines_id
            _save(note, details)
    return note.identity or note.engines_id


def ids_that_had(identity: str) -> Iterator[str]:
    """What a containerd store has called that image."""
    notes = map(_read, Cache.of_user().images.glob("*.json"))
    return (note.engines_id for note in notes if note and note.identity == identity)


def registry_digest(engine: Engine, details: Mapping[str, Any], name: str) -> str | None:
    """One by which a registry serves the image, in the repository of `name` if possible."""
    repository = repository_of(name)
    digests: list[str] = sorted(
        details.get("RepoDigests") or [],
        key=lambda digest: (digest != name, not digest.startswith(f"{repository}@")),
    )
    if name in digests or not (engine.is_podman or is_in_containerd(details)):
        return next(iter(digests), None)
    note = _note_of(details)
    for digest in digests:
        if digest in note.in_a_registry:
            return digest
        is_named = f"/{repository_of(digest)}".endswith(f"/{repository}")
        if _is_in_its_registry(engine, details, digest, note, may_ask=is_named):
            note.in_a_registry.append(digest)
            _save(note, details)
            return digest
    return None


def _is_in_its_registry(
    engine: Engine, details: Mapping[str, Any], digest: str, note: _Note, *, may_ask: bool
) -> bool:
    """No registry is asked but the one that the run names."""
    repository = repository_of(digest)
    if engine.is_podman and repository.startswith("localhost/"):  # its prefix for local images
        return False
    if not engine.is_podman and engine.api_version >= _FIRST_API_WITH_ORIGINS:
        if not _is_an_origin(repository, details):
            return False
        if ":" not in repository:  # an origin does not say which port it had
            return True
    if not may_ask or time.time() < note.silent_until:
        return False
    from tfci.sandbox.docker.client import Client

    try:
        if engine.is_podman:  # which can only ask this way. It has the layers already
            Client(engine.address).pull(digest, None)
        else:
            Client(engine.address).look_up(digest)
    except (Refusal, ConnectionError) as error:
        if not _PLAIN_NO.search(str(error)):
            note.silent_until = time.time() + _SILENT_SECONDS
            _save(note, details)
        return False
    return True


def _is_an_origin(repository: str, details: Mapping[str, Any]) -> bool:
    """Whether the engine has pulled the image from there, or pushed it there."""
    origins = [each["Repository"] for each in (details.get("Identity") or {}).get("Pull", ())]
    if not origins:
        return False
    from tfci.sandbox.docker.client import full_name

    return re.sub(r":\d+/", "/", full_name(repository)) in origins


def ask_its_registry_again(details: Mapping[str, Any]) -> None:
    if (note := _note_of(details)).silent_until:
        note.silent_until = 0
        _save(note, details)


def _path(details: Mapping[str, Any]) -> Path:
    return Cache.of_user().images / f"{fingerprint(details['Id'], details['Architecture'])}.json"


def _note_of(details: Mapping[str, Any]) -> _Note:
    return _read(_path(details)) or _Note(details["Id"])


def _read(path: Path) -> _Note | None:
    with suppress(OSError, msgspec.MsgspecError):
        return msgspec.json.decode(path.read_bytes(), type=_Note)
    return None


def _save(note: _Note, details: Mapping[str, Any]) -> None:
    files.make_ignored(Cache.of_user().folder, 0o700)
    _path(details).parent.mkdir(exist_ok=True)
    files.write_atomically(_path(details), msgspec.json.encode(note).decode())
