"""The image for a run: the configured one, or a tiny one around the toolchain."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.plan import SandboxSpec
from tfci.model.reporter import Reporter
from tfci.sandbox.base import SYSTEM_PATH
from tfci.sandbox.docker import image_facts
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
    env: dict[str, str]
    platform: str

    @property
    def path(self) -> str:
        return self.env.get("PATH", SYSTEM_PATH)


def pinned_image(engine: Engine, name: str, spec: SandboxSpec, reporter: Reporter) -> Image:
    """The very image that `name` once meant: from the engine by id, or else pulled by digest."""
    with attempting(f"look for the image {name}"):
        for details in _with_pins(engine, name, spec.pins, spec.platform):
            if spec.platform in (None, _platform(details)):
                image = _image(engine, details, spec.pins[-1])
                # Earlier releases recorded a containerd store's own id.
                return replace(image, identity=image.id) if image.id in spec.pins else image
    why = "this engine does not have it, and as far as the run knew it was never pushed"
    kind = InfrastructureError
    if "@" in spec.pins[-1]:
        try:
            return named_image(engine, spec.pins[-1], False, spec.platform, reporter)
        except InfrastructureError as error:
            why, kind = error.message, type(error)
    raise kind(
        f"an exact replay is impossible, because the recorded image is not available: {why}",
        "if the registry is private, try `docker login`. To take what the name means today, "
        f"add --set TFCI_DOCKER_IMAGE={shlex.quote(name)}.",
    )


def _with_pins(
    engine: Engine, name: str, pins: Sequence[str], platform: str | None
) -> Iterator[dict[str, Any]]:
    yield from filter(None, (_inspect(engine, pin, platform) for pin in pins))
    # A containerd store does not find an image by its identity.
    for other in (*image_facts.ids_that_had(pins[0]), name):
        with suppress(UsageError):  # the name need not be valid
            details = _inspect(engine, other, platform)
            if details and image_facts.identity_of(engine, details) == pins[0]:
                yield details


def named_image(
    engine: Engine, name: str, always_pull: bool, platform: str | None, reporter: Reporter
) -> Image:
    hint = "check TFCI_DOCKER_IMAGE, the network, and `docker login` for a private registry."
    with attempting(f"get the image {name}", hint):
        details = None if always_pull else _inspect(engine, name, platform)
        if details is None or platform not in (None, _platform(details)):
            with reporter.progress(f"Pulling {name}"):
                _pull(engine, name, platform, hint)
            details = _details(engine, name, platform)
            image_facts.ask_its_registry_again(details)
        return _image(engine, details, name)


def local_identity(engine: Engine, name: str) -> str | None:
    with attempting(f"look for the image {name}"):
        details = _inspect(engine, name)
        return image_facts.identity_of(engine, details) if details else None


def details_of(engine: Engine, name: str, pins: Sequence[str]) -> dict[str, Any]:
    """The engine's description of an image that it has."""
    for details in _with_pins(engine, name, pins, None):
        return details
    raise NotFound(f"it no longer has the image {name}")


def _pull(engine: Engine, name: str, platform: str | None, hint: str) -> None:
    from tfci.sandbox.docker.client import Client

    try:
        Client(engine.address).pull(name, platform)
    except Refusal as refusal:
        kind = TransientError if is_transient(str(refusal)) else InfrastructureError
        raise kind(f"cannot pull {name}: {' '.join(str(refusal).split())}", hint) from None


def built_image(engine: Engine, name: str, built: str) -> Image:
    with attempting(f"find the image {name} that it built"):
        # `built` is the engine's id or the identity, depending on the version of buildx.
        details = details_of(engine, name, [built])
        image_facts.ask_its_registry_again(details)  # it may have been pushed
        return _image(engine, details, name)


def _platform(details: Mapping[str, Any]) -> str:
    return f"{details['Os']}/{details['Architecture']}"


def _image(engine: Engine, details: Mapping[str, Any], name: str) -> Image:
    pairs = (details.get("Config") or {}).get("Env") or []
    variables = dict(pair.partition("=")[::2] for pair in pairs)
    digest = image_facts.registry_digest(engine, details, name)
    identity = image_facts.identity_of(engine, details)
    return Image(details["Id"], identity, digest, variables, _platform(details))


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
    # With CDI the driver is at its path on the host, where only the loader's cache finds it.
    # NVIDIA's toolkit up to 1.17 fills that cache only if the image has the file.
    plain = _FILES | {"etc/ld.so.cache": b"", "etc/ld.so.conf": b""}
    return _imported_image(engine, cache, links, _FOLDERS | dict.fromkeys(opened, 0o755), plain)


def empty_image(engine: Engine, cache: Cache) -> Image:
    """An image with no programs, for a container that mounts its own."""
    return _imported_image(engine, cache, {})


def _imported_image(
    engine: Engine,
    cache: Cache,
    links: dict[str, str],
    folders: dict[str, int] = _FOLDERS,
    plain: dict[str, bytes] = _FILES,
) -> Image:
    # Importing the same files twice gives two ids, so its inputs identify it.
    tag = fingerprint(folders, plain, links)
    name = f"{ASSEMBLED_REPOSITORY}:{tag}"
    with files.lock(cache.folder / "image.lock"), attempting("assemble an image"):
        details = _inspect(engine, name)
        if details is None:
            from tfci.sandbox.docker.tar import archive

            label = f"LABEL {ASSEMBLED_LABEL}={tag}"
            contents = archive(plain, folders, links)
            said = engine.raw("POST", "/images/create", contents, fromSrc="-", changes=label)
            last = json.loads(said.splitlines()[-1])
            if "status" not in last:
                raise Refusal(last.get("error") or last["errorDetail"]["message"])
            # Podman would ignore a tag that came with the import.
            engine.raw("POST", f"/images/{last['status']}/tag", repo=ASSEMBLED_REPOSITORY, tag=tag)
            details = engine.call("GET", f"/images/{name}/json")
    return Image(details["Id"], name, None, {}, _TOOLS_PLATFORM)


def _details(engine: Engine, name: str, platform: str | None) -> dict[str, Any]:
    details: dict[str, Any] = engine.call("GET", f"/images/{name}/json")
    if platform and platform != _platform(details) and image_facts.is_in_containerd(details):
        # There one id has several platforms, and a container is made from that id.
        wanted = json.dumps(dict(zip(("os", "architecture"), platform.split("/"), strict=False)))
        with suppress(NotFound):
            other = engine.call("GET", f"/images/{name}/json", platform=wanted)
            return {**other, "Id": details["Id"]}
    return details


def _inspect(engine: Engine, name: str, platform: str | None = None) -> dict[str, Any] | None:
    try:
        # It becomes part of a URL's path.
        if re.fullmatch(r"\w[\w.:@-]*(/\w[\w.:@-]*)*", name):
            return _details(engine, name, platform)
    except NotFound:
        return None
    except Refusal as refusal:
        if "invalid reference" not in str(refusal):
            raise
    raise UsageError(
        f"'{name}' is not an image's name",
        "TFCI_DOCKER_IMAGE takes NAME, NAME:TAG or NAME@sha256:DIGEST, in lower case.",
    )
