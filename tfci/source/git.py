"""Running git without writing to the user's repository."""

import io
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from msgspec import Struct

from tfci.util import files
from tfci.util.errors import InfrastructureError, UsageError

# Git sets these for its hooks, and they would point every call at one repository.
_LOCATION_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
# With any of these, `git check-ignore` refuses to work.
_PATHSPEC_VARIABLES = {f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")}
_NO_FETCH = {"GIT_NO_LAZY_FETCH": "1"}  # by a partial clone

# Whatever the user's own configuration says, files come out as recorded and no hook runs.
_OWN_CONFIG = """\
[core]
  bare = false
  autocrlf = false
  eol = lf
  symlinks = true
  sparseCheckout = false
  fsmonitor = false
  hooksPath = /dev/null
  attributesFile = /dev/null
[submodule]
  recurse = false
[gc]
  auto = 0
[maintenance]
  auto = false
{}"""
_SHA256_CONFIG = "[core]\n  repositoryFormatVersion = 1\n[extensions]\n  objectFormat = sha256\n"


class GitError(InfrastructureError):
    def __init__(self, folder: Path, complaint: str) -> None:
        hint = "check that `git status` works there."
        if "safe.directory" in complaint:
            hint = (
                "another user owns it, as in a CI service's container. If you trust it, run that."
            )
        super().__init__(f"git failed in {folder}: {complaint}", hint)
        self.complaint = complaint


class Entry(NamedTuple):
    mode: str
    id: str


def lfs_elsewhere(folder: Path) -> tuple[str, ...]:
    """Options for git, since git-lfs writes its objects and its hooks even as it only compares."""
    return "-c", f"lfs.storage={folder}/lfs", "-c", f"core.hooksPath={folder}/hooks"


class Repository(Struct, frozen=True):
    top: Path
    git_dir: Path
    common_dir: Path  # differs from git_dir in a linked worktree

    @classmethod
    def containing(cls, folder: Path) -> "Repository | None":
        if not any((each / ".git").exists() for each in (folder, *folder.parents)):
            return None
        found = _git(folder, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
        paths = os.fsdecode(found).split("\n")[:-1]
        if len(paths) != 3:
            raise UsageError(f"the path {folder!r} has a line break", "rename that folder.")
        return cls(*((folder / path).resolve() for path in paths))

    @classmethod
    def create(cls, top: Path, git_dir: Path, like: str) -> "Repository":
        """A repository of tfci's own, or the one that is there. `like` is any object's id."""
        git_dir.mkdir(parents=True, exist_ok=True)
        if git_dir != top / ".git":
            (top / ".git").write_bytes(os.fsencode(f"gitdir: {os.path.relpath(git_dir, top)}\n"))
        if not (git_dir / "config").exists():
            hashing = f"--object-format={'sha256' if len(like) == 64 else 'sha1'}"
            plain_refs = {"GIT_DEFAULT_REF_FORMAT": "files"}  # whatever git's default becomes
            _git(git_dir, "init", "--quiet", "--bare", "--template=", hashing, env=plain_refs)
        with files.replacing(git_dir / "config") as draft:
            draft.write_text(_OWN_CONFIG.format(_SHA256_CONFIG if len(like) == 64 else ""))
        return cls(top, git_dir, git_dir)

    def nested_at(self, path: str | Path) -> "Repository | None":
        """The repository whose top is at that path in this one, with no link on the way."""
        folder = self.top / path
        if not (folder / ".git").exists() or folder != folder.resolve():
            return None
        found = Repository.containing(folder)
        return found if found and found.top == folder and self.top in folder.parents else None

    def git(
        self,
        *arguments: str,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        check: bool = True,
        umask: int = -1,
    ) -> str:
        process = _start(self.top, arguments, subprocess.PIPE, env or {}, umask=umask)
        return os.fsdecode(_output(process, self.top, os.fsencode(stdin), check))

    def start(self, *arguments: str, check: bool = True) -> Callable[[], str]:
        """Git works while the caller does. What is returned waits for its output."""
        file = tempfile.TemporaryFile()  # noqa: SIM115  # a full pipe would hold git up
        process = _start(self.top, arguments, subprocess.DEVNULL, {}, file)

        def output() -> str:
            with file:
                _output(process, self.top, None, check)
                file.seek(0)
                return os.fsdecode(file.read())

        return output

    def ignored(self, paths: Sequence[str]) -> list[str]:
        listed = "".join(f"{path}\0" for path in paths)
        return self.git("check-ignore", "-z", "--stdin", stdin=listed, check=False).split("\0")[:-1]

    def has(self, name: str) -> bool:
        return bool(self.git("rev-parse", "--quiet", "--verify", f"{name}^{{object}}", check=False))

    def commits_of(self, names: Sequence[str]) -> dict[str, str]:
        """Leaves out the names that are unknown."""
        ask = ("rev-parse", "--quiet", "--verify", "--end-of-options")
        found = {name: self.git(*ask, f"{name}^{{commit}}", check=False) for name in names}
        return {name: commit.strip() for name, commit in found.items() if commit}

    def whole_ids(self, ids: Iterable[str]) -> dict[str, str]:
        """Of the commits and tags among these ids, which may be abbreviated, and which it has."""
        asked = sorted({*ids})
        # A tag counts only with what it is a tag of.
        listed = "".join(f"{each}\n{each}^{{}}\n" for each in asked)
        ask = ("cat-file", "--batch-check=%(objectname) %(objecttype)")
        lines = self.git(*ask, stdin=listed, env=_NO_FETCH).splitlines() if asked else []
        answers = zip(asked, map(str.split, lines[::2]), lines[1::2], strict=True)
        return {
            each: whole
            for each, (whole, kind), peeled in answers
            if (kind in ("commit", "tag") or (whole == each and kind in ("tree", "blob")))
            and not peeled.endswith(" missing")
        }

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        """The contents of those that it has."""
        listed = "".join(f"{each}\n" for each in sorted({*ids}))
        stream = io.BytesIO(_git(self.top, "cat-file", "--batch", stdin=listed) if listed else b"")
        found = {}
        while header := stream.readline().split():
            if len(header) == 3:
                found[header[0].decode()] = stream.read(int(header[2]) + 1)[:-1]
        return found

    def entries(self, tree: str, env: Mapping[str, str] | None = None) -> dict[str, Entry]:
        listed = self.git("ls-tree", "-rz", "--full-tree", tree, env=env).split("\0")[:-1]
        lines = (line.split("\t", 1) for line in listed)
        return {path: Entry(*facts.split()[::2]) for facts, path in lines}

    def shallow(self) -> set[str]:
        return {*files.text_if_any(self.common_dir / "shallow").split()}

    def add_pack(self, pack: Path | IO[bytes]) -> None:
        with pack.open("rb") if isinstance(pack, Path) else pack as file:
            _git(self.top, "index-pack", "--stdin", stdin=file)

    def private_folders(self) -> list[Path]:
        """What git needs to read here beside the work tree, and what a step must not change."""
        folders = [self.top / ".git", self.git_dir, self.common_dir]
        if (self.common_dir / "objects/info/alternates").exists():
            report = self.git("-c", "core.quotePath=false", "count-objects", "--verbose")
            for line in report.splitlines():
                if line.startswith("alternate: "):
                    folders.append(Path(line.removeprefix("alternate: ")))
        return [
            folder
            for folder in dict.fromkeys(folders)
            if not any(other in folder.parents for other in folders)
        ]

    def write_pack(self, objects: str, file: IO[bytes]) -> None:
        """As `pack`, for more than fits into memory."""
        ask = ("pack-objects", "--quiet", "--stdout", "--delta-base-offset")
        process = _start(self.top, ask, subprocess.PIPE, {}, file)
        _output(process, self.top, os.fsencode(objects), True)

    def pack(self, objects: str, env: Mapping[str, str] | None = None) -> bytes:
        """Packs the objects that `git rev-list --objects` listed."""
        return _git(self.top, "pack-objects", "--quiet", "--stdout", stdin=objects, env=env)


def tracked_in(folder: Path) -> list[str]:
    """The files below a folder that the repository around it tracks, whether or not they exist."""
    nearest = files.nearest_existing(folder)
    if not nearest.is_dir() or not any(
        (each / ".git").exists() for each in (nearest, *nearest.parents)
    ):
        return []
    within = folder.relative_to(nearest).as_posix()
    listed = _git(nearest, "ls-files", "-z", "--", f":(literal){within}", check=False)
    return [name.removeprefix(f"{within}/") for name in os.fsdecode(listed).split("\0")[:-1]]


def _git(
    folder: Path,
    *arguments: str,
    stdin: str | IO[bytes] = "",
    env: Mapping[str, str] | None = None,
    check: bool = True,
) -> bytes:
    if isinstance(stdin, str):
        process = _start(folder, arguments, subprocess.PIPE, env or {})
        return _output(process, folder, os.fsencode(stdin), check)
    return _output(_start(folder, arguments, stdin, env or {}), folder, None, check)


def _start(
    folder: Path,
    arguments: Sequence[str],
    stdin: int | IO[bytes],
    env: Mapping[str, str],
    stdout: int | IO[bytes] = subprocess.PIPE,
    umask: int = -1,
) -> "subprocess.Popen[bytes]":
    names = os.environ.keys() - _LOCATION_VARIABLES - _PATHSPEC_VARIABLES
    inherited = {name: os.environ[name] for name in names}
    try:
        return subprocess.Popen(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            env={**inherited, **env},
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            umask=umask,
        )
    except FileNotFoundError:
        raise InfrastructureError("git is not on PATH", "install git 2.31 or later.") from None


def _output(
    process: "subprocess.Popen[bytes]", folder: Path, stdin: bytes | None, check: bool
) -> bytes:
    try:
        output, complaint = process.communicate(stdin)
    except BaseException:
        process.kill()
        raise
    if check and process.returncode:
        raise GitError(folder, complaint.decode(errors="replace").strip())
    return output
