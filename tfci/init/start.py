"""Choosing a project's kind, and writing its first files."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.config import settings
from tfci.config.project import JOBS_FILE, LOCK_FILE, Project
from tfci.config.version_file import read_version
from tfci.init import bazel, cargo, cmake, go, node, python, skeleton
from tfci.init.programs import packages_for_tests
from tfci.init.proposal import Channel, Proposal
from tfci.jobs.tools import lock_tools
from tfci.session import Session
from tfci.util.errors import TfciError, UsageError
from tfci.worktree import Worktree

# A Python package with a CMakeLists.txt is built through pip.
KINDS = {"bazel": bazel, "python": python, "cargo": cargo, "go": go, "cmake": cmake, "node": node}
KINDS["skeleton"] = skeleton


class Start(Struct, frozen=True):
    kind: str
    root: str
    written: list[str]
    kept: list[str]


def _kinds_of(project: Project) -> list[str]:
    found = [name for name, kind in KINDS.items() if kind.recognises(project)]
    return sorted(found, key=lambda name: name == "python" and python.has_only_tools(project))


def start(session: Session, chosen: str | None) -> Start:
    # A repository can hold several projects.
    checkout, here = session.checkout_if_any, Project(Path.cwd())
    project = checkout.project if checkout and not (_kinds_of(here) or chosen) else here
    _refuse_if_set_up(project)
    found, notice = _kinds_of(project), session.reporter.notice
    name = chosen or next(iter(found), "skeleton")
    channel = Channel(settings.TOOLS_CHANNEL.text(session.caller), session.cache)
    with session.reporter.progress(f"Looking at {project.root}"), session.cache.use():
        proposal: Proposal = KINDS[name].propose(project, channel)
        more = [
            each for each in sorted(packages_for_tests(project.root)) if channel.can_install([each])
        ]
    proposal = replace(proposal, job_tools=(*proposal.job_tools, *more))
    files = proposal.files(_version_file(project.root, KINDS[name].VERSION_FILE))
    # The jobs file comes last, so that an init which failed on the way can be repeated.
    written = [file for file in reversed(files) if _write_new(project.root / file, files[file])]
    written, kept = written[::-1], [file for file in files if file not in written]
    if (project.root / LOCK_FILE).exists():
        kept.append(LOCK_FILE)
    elif _lock(replace(session, checkout_if_any=Worktree(project))):
        written.append(LOCK_FILE)
    for note in proposal.notes:
        notice(note)
    if len(found) > 1 and not chosen:
        notice(f"this could be a {found[1]} project too; --kind {found[1]} chooses that.")
    if kept:
        notice("compare the kept files with what the job needs, and run `tfci lock`.")
    if not any((folder / ".git").exists() for folder in (project.root, *project.root.parents)):
        notice("a replay needs a commit: run `git init`, and commit everything.")
    return Start(name, str(project.root), written, kept)


def _lock(session: Session) -> bool:
    """Whether there was anything to lock."""
    try:
        return bool(lock_tools(session, session.checkout.jobs.default))
    except TfciError as error:
        error.hint += " The other files are written, so `tfci lock` finishes this."
        raise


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
