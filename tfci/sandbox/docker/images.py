"""The image for a run: the configured one, or a tiny one around the toolchain."""

import json
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from tfci.model.configured import repository_of
from tfci.model.plan import SandboxSpec
from tfci.model.reporter import Reporter
from tfci.sandbox.base import SYSTEM_PATH
from tfci.sandbox.docker.engine import (
    ASSEMBLED_LABEL,
    ASSEMBLED_REPOSITORY,
    Engine,
    NotFound,
    attempting,
)
from tfci.sandbox.docker.transport import Refusal
from tfci.toolchain.install import TARGET_TRIPLE
from tfci.util import files
from tfci.util.errors import InfrastructureError, TransientError, UsageError, is_transient
from tfci.util.fingerprint import fingerprint
from tfci.util.folders import Cache

# The same on every machine, which lets a build's cache keys be the same too.
TOOLS_MOUNT = Path("/opt/tools")
EXTRA_TOOLS_MOUNT = Path("/opt/shell-tools")

_TOOLS_PLATFORM = "linux/amd64"
_SYSROOT = TOOLS_MOUNT / TARGET_TRIPLE / "sysroot"
_FOLDERS = {"etc": 0o755, "tmp": 0o1777, "usr": 0o755, "usr/lib": 0o755}
_FOLDERS |= {"var": 0o755, "var/tmp": 0o1777}
_FILES = {
    "etc/passwd": b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    "etc/group": b"root:x:0:\nnobody:x:65534:\n",
    "etc/nsswitch.conf": b"passwd: files\ngroup: files\nhosts: files dns\n",
}
_LINKS = {
    "bin": f"{TOOLS_MOUNT}/bin",
    "usr/bin": f"{TOOLS_MOUNT}/bin",
    "usr/lib64": f"{TOOLS_MOUNT}/lib",
    "lib64": f"{_SYSROOT}/lib64",
    "usr/lib/locale": f"{_SYSROOT}/usr/lib/locale",
}


class Image(Struct, frozen=True):
    id: str  # what the engine calls it
    identity: str  # equal for equal contents, on every engine
    digest: str | None  # repository@sha256:..., if a registry has it
    path: str  # its PATH
    platform: str


def pinned_image(engine: Engine, name: str, spec: SandboxSpec, reporter: Reporter) -> Image:
    """The very image that `name` once meant: from the engine by id, or else pulled by digest."""
    with attempting(f"look for the image {name}"):
        for pin in spec.pins:
            details = _inspect(engine, pin)
            if details and spec.platform in (None, _platform(details)):
                return _image(details, spec.pins[-1])
    why, kind = "it was never pushed, and this engine does not have it", InfrastructureError
    if "@" in spec.pins[-1]:
        try:
            return named_image(engine, spec.pins[-1], False, spec.platform, reporter)
        except InfrastructureError as error:
            why, kind = error.message, type(error)
    raise kind(
        f"an exact replay is impossible, because the recorded image cannot be had: {why}",
        "if the registry is private, try `docker login`. To take what the name means today, "
        f"add --set TFCI_DOCKER_IMAGE={shlex.quote(name)}.",
    )


def named_image(
    engine: Engine, name: str, always_pull: bool, platform: str | None, reporter: Reporter
) -> Image:
    hint = "check TFCI_DOCKER_IMAGE, the network, and `docker login` for a private registry."
    with attempting(f"get the image {name}", hint):
        details = None if always_pull else _inspect(engine, name)
        if details is None or platform not in (None, _platform(details)):
            with reporter.progress(f"Pulling {name}"):
                _pull(engine, name, platform, hint)
            details = engine.call("GET", f"/images/{name}/json")
    return _image(details, name)


def local_id(engine: Engine, name: str) -> str | None:
    with attempting(f"look for the image {name}"):
        details = _inspect(engine, name)
    return details["Id"] if details else None


def _pull(engine: Engine, name: str, platform: str | None, hint: str) -> None:
    from tfci.sandbox.docker.client import Client

    try:
        Client(engine.address).pull(name, platform)
    except Refusal as refusal:
        kind = TransientError if is_transient(str(refusal)) else InfrastructureError
        raise kind(f"cannot pull {name}: {' '.join(str(refusal).split())}", hint) from None


def built_image(engine: Engine, name: str, built: str) -> Image:
    with attempting(f"find the image {name} that it built"):
        return _image(engine.call("GET", f"/images/{built}/json"), name)


def _platform(details: Mapping[str, Any]) -> str:
    return f"{details['Os']}/{details['Architecture']}"


def _image(details: Mapping[str, Any], name: str) -> Image:
    repository = repository_of(name)
    digests = sorted(
        details.get("RepoDigests") or [],
        key=lambda digest: (digest != name, not digest.startswith(f"{repository}@")),
    )
    pairs = (details.get("Config") or {}).get("Env") or []
    variables = dict(pair.partition("=")[::2] for pair in pairs)
    path = variables.get("PATH", SYSTEM_PATH)
    digest = digests[0] if digests else None
    return Image(details["Id"], details["Id"], digest, path, _platform(details))


def assembled_image(engine: Engine, cache: Cache) -> Image:
    """An image that is only links into the toolchain, so that it needs no registry."""
    return _imported_image(engine, cache, _LINKS)


def assembled_gpu_image(engine: Engine, cache: Cache, installed: Path) -> Image:
    """NVIDIA's runtime mounts its driver into two folders, so those cannot be read-only links."""
    opened = {"usr/bin": ("bin", "*"), "usr/lib64": ("lib", "*.so*")}
    links = {name: target for name, target in _LINKS.items() if name not in opened}
    for folder, (source, pattern) in opened.items():
        for path in (installed / source).glob(pattern):
            links[f"{folder}/{path.name}"] = f"{TOOLS_MOUNT}/{source}/{path.name}"
    return _imported_image(engine, cache, links, _FOLDERS | dict.fromkeys(opened, 0o755))


def empty_image(engine: Engine, cache: Cache) -> Image:
    """An image with no programs, for a container that mounts its own."""
    return _imported_image(engine, cache, {})


def _imported_image(
    engine: Engine, cache: Cache, links: dict[str, str], folders: dict[str, int] = _FOLDERS
) -> Image:
    # Importing the same files twice gives two ids, so its inputs identify it.
    tag = fingerprint(folders, _FILES, links)
    name = f"{ASSEMBLED_REPOSITORY}:{tag}"
    with files.lock(cache.folder / "image.lock"), attempting("assemble an image"):
        details = _inspect(engine, name)
        if details is None:
            from tfci.sandbox.docker.tar import archive

            label = f"LABEL {ASSEMBLED_LABEL}={tag}"
            contents = archive(_FILES, folders, links)
            said = engine.raw("POST", "/images/create", contents, fromSrc="-", changes=label)
            last = json.loads(said.splitlines()[-1])
            if "status" not in last:
                raise Refusal(last.get("error") or last["errorDetail"]["message"])
            # Podman would ignore a tag that came with the import.
            engine.raw("POST", f"/images/{last['status']}/tag", repo=ASSEMBLED_REPOSITORY, tag=tag)
            details = engine.call("GET", f"/images/{name}/json")
    return Image(details["Id"], name, None, SYSTEM_PATH, _TOOLS_PLATFORM)


def _inspect(engine: Engine, name: str) -> dict[str, Any] | None:
    try:
        # It becomes part of a URL's path.
        if re.fullmatch(r"\w[\w.:@-]*(/\w[\w.:@-]*)*", name):
            return dict(engine.call("GET", f"/images/{name}/json"))
    except NotFound:
        return None
    except Refusal as refusal:
        if "invalid reference" not in str(refusal):
            raise
    raise UsageError(
        f"'{name}' is not an image's name",
        "TFCI_DOCKER_IMAGE takes NAME, NAME:TAG or NAME@sha256:DIGEST, in lower case.",
    )
