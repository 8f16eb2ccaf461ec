"""Wheels from PyPI, for what conda-forge lacks. pip fetches them, with its own settings."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tfci.config.settings import TOOLS
from tfci.model.plan import PypiPackage
from tfci.toolchain.specs import PYPI_PREFIX
from tfci.util import files
from tfci.util.errors import InfrastructureError, UsageError
from tfci.util.folders import Cache

# Wheels are only unpacked, so one file serves every Python.
_PYTHON = "3.12"
# Past the toolchain's own glibc, because some wheels claim a newer one than they need.
_PLATFORMS = [*(f"manylinux_2_{minor}_x86_64" for minor in range(17, 32)), "manylinux2014_x86_64"]
_MOST_GB = 4
_REFUSED = re.compile(rb"(?:Could not fetch URL \S+|ERROR: HTTP error) (40[13])\b")
_UNREACHABLE = re.compile(rb"Could not fetch URL \S+ (?!404)|ERROR: .*(HTTP error|[Cc]onnection)")
_NETWORK_HINT = "check the network, and pip's own settings, such as PIP_INDEX_URL for a mirror."


def resolve(spec: str, cache: Cache) -> PypiPackage:
    """The newest wheel that matches, without its dependencies."""
    tags = [f"--python-version={_PYTHON}", *(f"--platform={each}" for each in _PLATFORMS)]
    try:
        with _downloaded(spec.removeprefix(PYPI_PREFIX), tags, cache) as wheel:
            name, version = wheel.name.split("-")[:2]
            package = PypiPackage(
                name=name.lower().replace("_", "-"),
                version=version,
                file=wheel.name,
                sha256=files.sha256(wheel),
                size=wheel.stat().st_size,
            )
            _unpack(wheel, cache.wheels / package.sha256)
            return package
    except subprocess.CalledProcessError as error:
        raise UsageError(
            f"no wheel for x86-64 Linux satisfies {spec}: {_last_line(error.stderr)}",
            f"check the name and version in {TOOLS.name} or the job's tools.",
        ) from None


def link(package: PypiPackage, folder: Path, cache: Cache) -> None:
    """Puts the wheel's files in `folder`."""
    unpacked = cache.wheels / package.sha256
    with files.lock(unpacked.with_suffix(".lock")):
        if not unpacked.exists():
            _fetch(package, unpacked, cache)
    folder.mkdir(exist_ok=True)
    can_share = unpacked.stat().st_dev == folder.stat().st_dev

    def place(source: str, target: str) -> None:
        Path(target).unlink(missing_ok=True)  # another wheel's file, which the cache shares
        (os.link if can_share else shutil.copy)(source, target)

    shutil.copytree(unpacked, folder, copy_function=place, dirs_exist_ok=True)


def _fetch(package: PypiPackage, unpacked: Path, cache: Cache) -> None:
    python, abi, platform = (tag.split(".")[-1] for tag in Path(package.file).stem.split("-")[-3:])
    tags = [f"--python-version={python[2:]}", f"--abi={abi}", f"--platform={platform}"]
    try:
        with _downloaded(f"{package.name}=={package.version}", tags, cache) as wheel:
            if (actual := files.sha256(wheel)) != package.sha256:
                raise InfrastructureError(
                    f"cannot install {package.file}: its hash is {actual}, "
                    f"and the pinned one is {package.sha256}",
                    "check which index pip uses. If the file has changed for a good reason, "
                    "`tfci lock --upgrade` pins it again.",
                )
            _unpack(wheel, unpacked)
    except subprocess.CalledProcessError as error:
        raise InfrastructureError(
            f"cannot download {package.file}: {_last_line(error.stderr)}", _NETWORK_HINT
        ) from None


@contextmanager
def _downloaded(requirement: str, tags: Sequence[str], cache: Cache) -> Iterator[Path]:
    cache.wheels.mkdir(parents=True, exist_ok=True)
    pip = [sys.executable, "-I", "-m", "pip", "download", "--no-input", "--no-cache-dir"]
    pip += ["--no-deps", "--only-binary=:all:", "--ignore-requires-python", *tags]
    pip += ["--disable-pip-version-check", "--dest=.", "--log=pip.log", "--", requirement]
    # In an empty folder, since pip would take a name for that of a file or project there.
    with tempfile.TemporaryDirectory(dir=cache.wheels) as folder:
        done = subprocess.run(pip, cwd=folder, check=False, capture_output=True, errors="replace")
        if done.returncode:
            log = Path(folder, "pip.log")
            if log.exists():
                _raise_index_fault(requirement, log.read_bytes())
            done.check_returncode()
        yield next(Path(folder).glob("*.whl"))


def _raise_index_fault(requirement: str, log: bytes) -> None:
    """On its console, pip says the same of such a fault as of a missing package."""
    if refusal := _REFUSED.search(log):
        raise InfrastructureError(
            f"cannot download {requirement}: the package index refuses it (HTTP {int(refusal[1])})",
            "check pip's credentials, or ask whoever runs the index to allow the package.",
        )
    if _UNREACHABLE.search(log):
        raise InfrastructureError(
            f"cannot download {requirement}: the package index fails or does not answer",
            _NETWORK_HINT,
        )


def _unpack(wheel: Path, destination: Path) -> None:
    draft = wheel.with_name("unpacked")
    with zipfile.ZipFile(wheel) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_GB << 30:
            raise UsageError(
                f"{wheel.name} holds over {_MOST_GB} GB", "put it in an image instead."
            )
        for member in archive.infolist():
            path = Path(archive.extract(member, draft))
            if member.external_attr >> 16 & 0o100:
                path.chmod(0o755)
    if not destination.exists():
        draft.rename(destination)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].removeprefix("ERROR: ")
