"""Choosing a project's kind, and writing its first files."""

from pathlib import Path

from msgspec import Struct

from tfci.config.project import JOBS_FILE, Project
from tfci.config.version_file import read_version
from tfci.init import bazel, cmake, python
from tfci.init.proposal import Channel, Proposal
from tfci.util.errors import UsageError

# A Python package with a CMakeLists.txt is built through pip.
_KINDS = {"bazel": bazel, "python": python, "cmake": cmake}


class Start(Struct, frozen=True):
    kind: str
    written: list[str]
    kept: list[str]
    notes: tuple[str, ...]


def kinds_of(project: Project) -> list[str]:
    return [name for name, kind in _KINDS.items() if kind.recognises(project)]


def start(project: Project, chosen: str | None, channel: Channel) -> Start:
    _refuse_if_set_up(project)
    found = kinds_of(project)
    if not found and not chosen:
        raise UsageError(
            f"{project.root} has no Bazel workspace, CMake project or Python project",
            f"run this in the project's top folder, or choose with --kind {'|'.join(_KINDS)}.",
        )
    name = chosen or found[0]
    proposal: Proposal = _KINDS[name].propose(project, channel)
    files = proposal.files(_version_file(project.root, _KINDS[name].VERSION_FILE))
    # The jobs file comes last, so that an init which failed on the way can be repeated.
    written = [file for file in reversed(files) if _write_new(project.root / file, files[file])]
    notes = proposal.notes
    if len(found) > 1 and not chosen:
        notes += (f"this could be a {found[1]} project too; --kind {found[1]} chooses that.",)
    return Start(name, written[::-1], [file for file in files if file not in written], notes)


def _refuse_if_set_up(project: Project) -> None:
    if project.is_upstream:
        raise UsageError(
            "this checkout has TensorFlow's ci/official, which tfci runs as it is",
            "`tfci list` shows its envs and scripts.",
        )
    if (project.root / JOBS_FILE).exists():
        raise UsageError(
            f"{JOBS_FILE} exists already, and `tfci init` overwrites nothing",
            "`tfci list` shows its jobs. To start again, move that file away.",
        )


def _version_file(root: Path, name: str) -> str | None:
    has_own = not (root / "VERSION").exists() and (root / name).is_file()
    return name if has_own and read_version(root / name) else None


def _write_new(path: Path, text: str) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
