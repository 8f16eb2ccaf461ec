"""The files in which a checkout differs from where it forked off a commit."""

from msgspec import Struct

from tfci.source.git import Repository
from tfci.util.errors import UsageError

_SUBMODULE_MODE = "160000"


class ChangedPaths(Struct, frozen=True):
    files: list[str]  # a renamed one under both names
    repositories: list[str]  # submodules, and other repositories within it


def changed_since(repository: Repository, revision: str) -> ChangedPaths | None:
    """Committed or not. None if HEAD and that commit have no known commit in common."""
    if not (commit := repository.commits_of([revision]).get(revision)):
        raise UsageError(
            f"--since: this checkout has no commit '{revision}'",
            "check the name, or fetch it first.",
        )
    if not (base := repository.git("merge-base", commit, "HEAD", check=False).strip()):
        return None
    options = ("--raw", "-z", "--no-renames", "--no-relative", "--ignore-submodules=none")
    fields = repository.git("diff", *options, base, "--").split("\0")[:-1]
    entries = list(zip(fields[::2], fields[1::2], strict=True))
    untracked = _listed(repository, "--others", "--exclude-standard")
    nested = [path for about, path in entries if _SUBMODULE_MODE in about[1:].split()[:2]]
    return ChangedPaths(
        [*(path for _, path in entries), *untracked],
        [*nested, *(path[:-1] for path in untracked if path.endswith("/"))],
    )


def tracked_paths(repository: Repository) -> list[str]:
    return _listed(repository, "--recurse-submodules")


def _listed(repository: Repository, *options: str) -> list[str]:
    return repository.git("ls-files", "-z", *options).split("\0")[:-1]
