"""Sending this tfci to a worker, with the libraries that it needs for the worker's Python."""

import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import IO

from msgspec import Struct
from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfci.util.errors import InfrastructureError
from tfci.util.fingerprint import fingerprint
from tfci.workers.version import PACKAGE, own_files

# A worker publishes nothing and makes no pages, and so needs neither twine nor Jinja.
LIBRARIES = (
    *("certifi", "cryptography", "docker", "fsspec", "msgspec", "packaging", "pip", "py-rattler"),
    *("pyyaml", "requests", "rich", "tomli", "urllib3"),
)
_OLD_PLATFORMS = ("manylinux2014", "manylinux2010", "manylinux1")


class Target(Struct, frozen=True, dict=True):
    """What the installer reports."""

    python: str
    abi: str  # such as cpython-311-x86_64-linux-gnu
    system: str
    architecture: str
    glibc: str  # empty with musl
    libraries: list[str]  # the sets that it has

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.python)[:2]))

    @property
    def abi_tag(self) -> str:
        return "cp" + self.abi.split("-")[1]

    @property
    def platforms(self) -> list[str]:
        if glibc := re.fullmatch(r"2\.(\d{1,3})", self.glibc):
            kinds = [*(f"manylinux_2_{n}" for n in range(int(glibc[1]), 4, -1)), *_OLD_PLATFORMS]
        else:
            kinds = ["musllinux_1_2", "musllinux_1_1"]
        return [f"{each}_{self.architecture}" for each in kinds]

    @cached_property
    def wheel_tags(self) -> set[str]:
        native = tags.cpython_tags(self.version, [self.abi_tag], self.platforms)
        return {*map(str, (*native, *tags.compatible_tags(self.version, None, self.platforms)))}

    def needs(self, requirement: Requirement) -> bool:
        facts = {
            "python_version": ".".join(map(str, self.version)),
            "python_full_version": self.python,
            "sys_platform": "linux",
            "platform_system": "Linux",
            "platform_machine": self.architecture,
            "extra": "",
        }
        return requirement.marker is None or requirement.marker.evaluate(facts)

    def can_use(self, library: metadata.Distribution) -> bool:
        own = re.findall(r"(?m)^Tag: (\S+)", library.read_text("WHEEL") or "")
        pythons = Requirement(f"python{library.metadata['Requires-Python'] or ''}").specifier
        fits = pythons.contains(self.python, prereleases=True)
        return bool(library.files) and fits and not self.wheel_tags.isdisjoint(own)


def send_tfci(target: Target, pipe: IO[bytes]) -> None:
    if target.system != "Linux" or not re.match(r"cpython-\d+", target.abi):
        raise InfrastructureError(
            f"tfci installs itself only for CPython on Linux, not {target.abi} on {target.system}",
            "install this tfci there yourself, and name it as the worker's `command`.",
        )
    versions = [each and each.version for each in map(_installed, LIBRARIES)]
    name = f"libraries-{fingerprint(target.abi, target.glibc, versions)}"
    is_sent = name not in target.libraries
    with tempfile.TemporaryDirectory() as scratch:
        members = dict(library_files(target, Path(scratch))) if is_sent else {}
        pipe.write(f"{name} {is_sent}\n".encode())
        if is_sent:
            _send_zip(members.items(), pipe)
    _send_zip(((f"tfci/{each}", PACKAGE / each) for each in own_files()), pipe)


def _send_zip(members: Iterable[tuple[str, Path]], pipe: IO[bytes]) -> None:
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(
            file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            for name, path in members:
                archive.write(path, name)
        pipe.write(b"%d\n" % file.tell())
        file.seek(0)
        shutil.copyfileobj(file, pipe)
        pipe.flush()


def library_files(target: Target, scratch: Path) -> Iterator[tuple[str, Path]]:
    """This machine's own copies where they fit, so that most workers take no download."""
    waiting, seen = [*map(Requirement, LIBRARIES)], set[str]()
    while waiting:
        requirement = waiting.pop()
        if (name := canonicalize_name(requirement.name)) in seen or not target.needs(requirement):
            continue
        seen.add(name)
        library = _installed(name)
        if library is None or not target.can_use(library):
            pinned = [f"{name}=={library.version}"] if library else []
            library = _fetched([*pinned, f"{name}{requirement.specifier}"], target, scratch / name)
        waiting += map(Requirement, library.requires or ())
        for path in library.files or ():
            if ".." not in path.parts and path.suffix != ".pyc" and Path(path.locate()).is_file():
                yield str(path), Path(path.locate())


def _installed(name: str) -> metadata.Distribution | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.distribution(name)
    return None


def _fetched(choices: list[str], target: Target, folder: Path) -> metadata.Distribution:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-input", "--no-deps"]
    pip += ["--no-compile", "--only-binary=:all:", f"--target={folder}"]
    pip += ["--python-version={}.{}".format(*target.version), f"--abi={target.abi_tag}"]
    pip += [f"--platform={each}" for each in target.platforms]
    for choice in choices:
        done = subprocess.run([*pip, choice], capture_output=True, text=True, check=False)
        if done.returncode == 0:
            return next(iter(metadata.distributions(path=[str(folder)])))
    said = done.stderr.strip().rpartition("\n")[2]
    raise InfrastructureError(
        f"cannot get {choices[0]} for Python {target.python} on {target.architecture}: {said}",
        "check this machine's network and pip's settings. Or install this tfci on the worker, "
        "and name it as the worker's `command`.",
    )
