"""What a Python project says that it needs to be built and tested. None of its code runs."""

import configparser
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfci.init.manifests import text_of, toml_of, unreadable, within

FOR_TESTS = ("test", "tests", "testing")
_REQUIREMENTS_FILES = (
    "requirements.txt",
    "requirements[-_]test*.txt",
    "test[-_]requirements.txt",
    "requirements/test*.txt",
    "test*/requirements.txt",
)


class Needs(Struct, frozen=True):
    name: str
    is_package: bool
    guesses_packages: bool  # setuptools then takes every folder at the top for one
    python: SpecifierSet
    requirements: tuple[Requirement, ...]


def read_needs(root: Path) -> Needs:
    pyproject, setup_cfg = toml_of(root / "pyproject.toml"), _setup_cfg(root)
    try:
        project = pyproject.get("project", {})
        is_package = bool(project or "build-system" in pyproject or (root / "setup.py").is_file())
        python = project.get("requires-python") or setup_cfg.get(
            "options", "python_requires", fallback=""
        )
        python = python or _from_poetry(within(pyproject, "tool", "poetry", "dependencies"))
        lines = [*_in_pyproject(pyproject, is_package), *_in_setup_cfg(setup_cfg), *_in_files(root)]
        name, parsed = canonicalize_name(project.get("name", "")), filter(None, map(_parse, lines))
        guesses = is_package and _guesses_packages(pyproject) and not (root / "src").is_dir()
        return Needs(name, is_package, guesses, SpecifierSet(python), tuple(parsed))
    except (AttributeError, TypeError, ValueError) as problem:
        raise unreadable("the project's requirements", problem) from None


def _from_poetry(dependencies: dict[str, Any]) -> str:
    """Its own way of writing versions, as far as projects use that for Python."""
    text = str(dependencies.get("python", "")).rpartition("|")[2]
    text = re.sub(r"~(\d+\.\d+)[.\d]*", r"==\1.*", text.replace("^", ">="))
    bounds = re.findall(r"([<>=!~]*)\s*(\d[\d.*]*)", text)
    return ",".join(f"{sign or '=='}{version}" for sign, version in bounds)


def _guesses_packages(pyproject: dict[str, Any]) -> bool:
    backend = pyproject.get("build-system", {}).get("build-backend", "setuptools")
    told = pyproject.get("tool", {}).get("setuptools", {}).keys() & {"packages", "py-modules"}
    return bool(backend.startswith("setuptools") and not told)


def _setup_cfg(root: Path) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text_of(root / "setup.cfg"), "setup.cfg")
    except configparser.Error as problem:
        raise unreadable("setup.cfg", problem) from None
    return parser


def _in_pyproject(pyproject: dict[str, Any], is_package: bool) -> Iterator[str]:
    build, project = pyproject.get("build-system", {}), pyproject.get("project", {})
    yield from build.get("requires", ["setuptools"] if is_package else [])
    if build.get("build-backend") == "hatchling.build":
        yield "editables"  # it asks for this only once it builds
    yield from project.get("dependencies", [])
    for table in (project.get("optional-dependencies", {}), pyproject.get("dependency-groups", {})):
        listed = (item for name in FOR_TESTS for item in table.get(name, []))
        yield from (item for item in listed if isinstance(item, str))


def _in_setup_cfg(parser: configparser.ConfigParser) -> Iterator[str]:
    places = [("options", "install_requires"), *(("options.extras_require", n) for n in FOR_TESTS)]
    for section, key in places:
        yield from parser.get(section, key, fallback="").splitlines()


def _in_files(root: Path) -> Iterator[str]:
    for path in (path for pattern in _REQUIREMENTS_FILES for path in sorted(root.glob(pattern))):
        yield from text_of(path).splitlines()


def _parse(line: str) -> Requirement | None:
    """None for a comment, an option of pip's or a path."""
    try:
        return Requirement(re.split(r"(?:^|\s)(?:#|--|\\$)", line)[0].strip())
    except InvalidRequirement:
        return None
