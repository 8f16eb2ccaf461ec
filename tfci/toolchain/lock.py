"""ci/tools.lock: the exact packages of each toolchain. See docs/reference/toolchains.md."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict

from tfci.config.project import LOCK_FILE, Project
from tfci.model.paths import stays_within
from tfci.model.plan import CondaPackage, PypiPackage, Toolchain
from tfci.toolchain.specs import package_name
from tfci.util import codec, files
from tfci.util.errors import UsageError

LOCK_FORMAT = 1
P = TypeVar("P", CondaPackage, PypiPackage)


class _Entry(Struct, frozen=True):
    platform: str
    specs: tuple[str, ...]
    conda: tuple[str, ...]  # keys of the lock's `conda` table
    pypi: tuple[str, ...] = ()


class _Lock(Struct, frozen=True):
    toolchains: tuple[_Entry, ...]


def read_lock(project: Project, only: tuple[str, ...] | None = None) -> list[Toolchain]:
    """`only` names one by its specs. A run has no time for the packages of all."""
    path = project.root / LOCK_FILE
    if not path.exists():
        return []
    try:
        return list(_parse(codec.read_small(path), only))
    except ValueError as problem:
        raise UsageError(
            f"cannot read {LOCK_FILE}: {problem}",
            "restore it from git, or delete it and run `tfci lock`.",
        ) from None


@functools.lru_cache(maxsize=32)  # each cell of a matrix asks
def _parse(text: bytes, only: tuple[str, ...] | None) -> list[Toolchain]:
    document = codec.parse_versioned(text, LOCK_FORMAT)
    return [
        Toolchain(
            platform=entry.platform,
            specs=entry.specs,
            conda=_packages(CondaPackage, entry.conda, document.get("conda")),
            pypi=_packages(PypiPackage, entry.pypi, document.get("pypi")),
        )
        for entry in codec.decode(_Lock, document).toolchains
        if only in (None, entry.specs)
    ]


def _packages(kind: type[P], keys: Sequence[str], table: object) -> tuple[P, ...]:
    packages = []
    for key in keys:
        if not isinstance(table, dict) or key not in table:
            raise ValueError(f"it has no details for {key}")
        packages.append(codec.decode(kind, table[key]))
        check_package(packages[-1])
    return tuple(packages)


@functools.lru_cache(maxsize=4096)  # many records share their packages
def check_package(package: CondaPackage | PypiPackage) -> None:
    """Raises ValueError. Its names become parts of URLs, of commands and of paths in the cache."""
    key = _key(package)
    names = [package.name, package.version, package.file]
    if isinstance(package, CondaPackage):
        names += [package.build, package.subdir]
        if not stays_within(package.site_packages or ""):
            raise ValueError(f"{key} has an invalid site_packages")
    elif not re.fullmatch(r"([^-]+-){4,5}[^-]+\.whl", package.file):
        raise ValueError(f"{key} is not a wheel")
    if not all(re.fullmatch(r"\w[\w.+!-]*", name) for name in names):
        raise ValueError(f"{key} has an invalid name")
    if not re.fullmatch(r"[0-9a-f]{64}", package.sha256):
        raise ValueError(f"{key} has an invalid sha256")


def write_lock(project: Project, toolchains: Iterable[Toolchain]) -> None:
    ordered = sorted(toolchains, key=lambda toolchain: toolchain.specs)
    document = {
        "format": LOCK_FORMAT,
        "toolchains": [
            _Entry(each.platform, each.specs, _keys(each.conda), _keys(each.pypi))
            for each in ordered
        ],
        "conda": _details(package for each in ordered for package in each.conda),
        "pypi": _details(package for each in ordered for package in each.pypi),
    }
    path = project.root / LOCK_FILE
    path.parent.mkdir(exist_ok=True)
    files.write_atomically(path, codec.to_json(document))


def _details(packages: Iterable[CondaPackage | PypiPackage]) -> dict[str, object]:
    return {
        _key(package): {name: value for name, value in asdict(package).items() if value is not None}
        for package in sorted(packages, key=_key)
    }


def _keys(packages: Iterable[CondaPackage | PypiPackage]) -> tuple[str, ...]:
    return tuple(map(_key, packages))


def _key(package: CondaPackage | PypiPackage) -> str:
    last = f"={package.build}" if isinstance(package, CondaPackage) else ""
    return f"{package.name}={package.version}{last}"


def by_closeness(toolchains: Sequence[Toolchain], specs: Sequence[str]) -> list[Toolchain]:
    """Another version of a package is closer than another package."""

    def distance(other: Toolchain) -> tuple[int, int]:
        names = {*map(package_name, other.specs)} ^ {*map(package_name, specs)}
        return len({*other.specs} ^ {*specs}), len(names)

    return sorted(toolchains, key=distance)


def locked_toolchain(project: Project, specs: tuple[str, ...]) -> Toolchain:
    nearest = next(iter(by_closeness(read_lock(project, specs) or read_lock(project), specs)), None)
    hint = "run `tfci lock` with the same envs and variables, and commit the result."
    if nearest is None:
        raise UsageError(f"{LOCK_FILE} is missing or empty, and this run needs a toolchain", hint)
    if nearest.specs != specs:
        if "python" in {*map(package_name, nearest.specs)} - {*map(package_name, specs)}:
            hint = f"add a Python to TFCI, such as py311; or {hint}"
        differences = [
            *(f"lacks {spec}" for spec in specs if spec not in nearest.specs),
            *(f"has {spec}" for spec in nearest.specs if spec not in specs),
        ]
        raise UsageError(
            f"{LOCK_FILE} is stale: its closest toolchain {' and '.join(differences)}", hint
        )
    return nearest
