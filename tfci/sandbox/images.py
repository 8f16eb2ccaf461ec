"""The image for a run: the configured one, or a tiny one around the toolchain."""

import io
import json
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker.errors
from docker.utils import parse_repository_tag

from tfci.model import files
from tfci.model.errors import InfrastructureError, UsageError
from tfci.model.folders import Cache
from tfci.model.plan import SandboxSpec, fingerprint
from tfci.model.reporter import Reporter
from tfci.sandbox.base import SYSTEM_PATH
from tfci.sandbox.engine import ASSEMBLED_LABEL, ASSEMBLED_REPOSITORY, Engine, attempting
from tfci.toolchain.install import TARGET_TRIPLE

# The same on every machine, which lets Bazel's cache keys be the same too.
TOOLS_MOUNT = Path("/opt/tools")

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


@dataclass(frozen=True)
class Image:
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
    why = "it was never pushed, and this engine does not have it"
    if "@" in spec.pins[-1]:
        try:
            return named_image(engine, spec.pins[-1], False, spec.platform, reporter)
        except InfrastructureError as error:
            why = error.message
    raise InfrastructureError(
        f"an exact replay is impossible, because the recorded image cannot be had: {why}",
        "if the registry is private, try `docker login`. To take what the name means today, "
        f"add --set TFCI_DOCKER_IMAGE={name}.",
    )


def named_image(
    engine: Engine, name: str, always_pull: bool, platform: str | None, reporter: Reporter
) -> Image:
    hint = "check TFCI_DOCKER_IMAGE, the network, and `docker login` for a private registry."
    with attempting(f"get the image {name}", hint):
        details = None if always_pull else _inspect(engine, name)
        if details is None or platform not in (None, _platform(details)):
            with reporter.progress(f"Pulling {name}"):
                for event in engine.api.pull(name, stream=True, decode=True, platform=platform):
                    if "error" in event:
                        raise InfrastructureError(f"cannot pull {name}: {event['error']}", hint)
            details = engine.api.inspect_image(name)
    return _image(details, name)


def built_image(engine: Engine, name: str, built: str) -> Image:
    with attempting(f"find the image {name} that it built"):
        return _image(engine.api.inspect_image(built), name)


def _platform(details: Mapping[str, Any]) -> str:
    return f"{details['Os']}/{details['Architecture']}"


def _image(details: Mapping[str, Any], name: str) -> Image:
    repository, _ = parse_repository_tag(name)
    digests = sorted(
        details.get("RepoDigests") or [],
        key=lambda digest: (digest != name, not digest.startswith(f"{repository}@")),
    )
    variables = dict(pair.partition("=")[::2] for pair in details["Config"].get("Env") or [])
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
            label = f"LABEL {ASSEMBLED_LABEL}={tag}"
            contents = archive(_FILES, folders, links)
            said = engine.api.import_image_from_data(contents, changes=[label])
            last = json.loads(said.splitlines()[-1])
            if "error" in last:
                raise docker.errors.DockerException(last["error"])
            # Podman would ignore a tag that came with the import.
            engine.api.tag(last["status"], ASSEMBLED_REPOSITORY, tag)
            details = engine.api.inspect_image(name)
    return Image(details["Id"], name, None, SYSTEM_PATH, _TOOLS_PLATFORM)


def _inspect(engine: Engine, name: str) -> dict[str, Any] | None:
    try:
        return dict(engine.api.inspect_image(name))
    except docker.errors.NotFound:
        return None
    except docker.errors.APIError as error:
        if "invalid reference" not in str(error.explanation):
            raise
        raise UsageError(
            f"'{name}' is not an image's name",
            "TFCI_DOCKER_IMAGE takes NAME, NAME:TAG or NAME@sha256:DIGEST, in lower case.",
        ) from None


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
