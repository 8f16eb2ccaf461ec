"""What one `git status` reports, and the facts of the commit that it starts from."""

import os
import re
import shutil
import tempfile
import time
from functools import cache

from msgspec.structs import replace

from tfci.model.plan import Change, ChangeKind, Source
from tfci.source.git import Repository

# In porcelain v2, the number of fields before the path: changed, unmerged, untracked.
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignore-submodules=none"),
)
_REMOTES = ("config", "-z", "--get-regexp", r"^remote\..*\.url$")


def read_status(repository: Repository) -> Source:
    """The checkout's state. Its `tree` is still the commit's, without the changes."""
    return Status(repository).source()


class Status:
    """A `git status` that starts now."""

    def __init__(self, repository: Repository) -> None:
        self.started = time.time_ns()
        self._repository = repository
        self._report = repository.start(*_STATUS)
        self.listing = cache(repository.start("ls-files", "-v", "-z"))
        self._remotes = repository.start(*_REMOTES, check=False)
        # Known once the source is.
        self.overlooked: list[str] = []
        self.edited_within: list[str] = []  # repositories, even if .gitmodules does not list them

    def source(self) -> Source:
        entries = []
        for entry in self._whole_report().split("\0")[:-1]:
            if entry.startswith("1 .M S."):  # its commit is still the one in the index
                self.edited_within.append(entry.split(" ", _FIELDS_BEFORE_PATH["1"])[-1])
            else:
                entries.append(entry)
        return _source_of(self._repository, entries, _urls(self._remotes()))

    def _whole_report(self) -> str:
        """It includes the files that are marked assume-unchanged or skip-worktree."""
        marked = re.findall(r"\0([a-zS]) ([^\0]*)", "\0" + self.listing())
        repository, report = self._repository, self._report()
        # A sparse checkout has marked what it leaves out.
        self.overlooked = [
            path
            for tag, path in marked
            if tag not in "sS" or os.path.lexists(repository.top / path)
        ]
        if not self.overlooked:
            return report
        with tempfile.TemporaryDirectory() as scratch:
            own = {"GIT_INDEX_FILE": shutil.copy2(repository.git_dir / "index", scratch)}
            listed = "".join(f"{path}\0" for path in self.overlooked)
            for option in ("--no-assume-unchanged", "--no-skip-worktree"):
                unmark = ("-c", "core.splitIndex=false", "update-index", option, "-z", "--stdin")
                repository.git(*unmark, stdin=listed, env=own)
            return repository.git("-c", "core.ignoreStat=false", *_STATUS, env=own)


def _source_of(repository: Repository, entries: list[str], urls: dict[str, str]) -> Source:
    headers: dict[str, str] = {}
    changes: dict[str, Change] = {}
    for entry in entries:
        if entry[0] == "#":
            _, name, value = entry.split(" ", 2)
            headers[name] = value
        else:
            *fields, path = entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])
            path = path.rstrip("/")  # a repository within this one
            changes[path] = Change(path=path, kind=_kind(fields))
    source = Source(
        remote=_preferred(urls, headers.get("branch.upstream", "")),
        branch=None if headers["branch.head"] == "(detached)" else headers["branch.head"],
        changes=tuple(changes[path] for path in sorted(changes)),
    )
    commit = headers["branch.oid"]
    return source if commit == "(initial)" else with_commit(source, repository, commit)


def _kind(fields: list[str]) -> ChangeKind:
    if fields[0] == "?":
        return "untracked"
    return "deleted" if "D" in fields[1] else "added" if "A" in fields[1] else "modified"


def with_commit(source: Source, repository: Repository, commit: str) -> Source:
    # The raw object, because `git log` hides the parents in a depth-1 clone.
    header, _, message = repository.git("cat-file", "commit", commit).partition("\n\n")
    times = re.findall(r"(?m)^committer .* (\d+) \S+$", header)
    return replace(
        source,
        commit=commit,
        tree=header.split()[1],
        parents=tuple(re.findall(r"(?m)^parent (\w+)$", header)),
        commit_time=int(times[0]) if times else None,
        subject=message.partition("\n")[0],
    )


def remote_of(repository: Repository) -> str | None:
    return _preferred(remotes(repository), "")


def remotes(repository: Repository) -> dict[str, str]:
    """URLs without credentials, by name."""
    return _urls(repository.git(*_REMOTES, check=False))


def _preferred(urls: dict[str, str], upstream: str) -> str | None:
    """The URL of the branch's remote, else of origin, else of any."""
    return next((urls[n] for n in (upstream.partition("/")[0], "origin", *urls) if n in urls), None)


def _urls(listed: str) -> dict[str, str]:
    urls: dict[str, str] = {}
    for name, url in re.findall(r"remote\.([^\n]+)\.url\n([^\0]*)\0", listed):
        without_login = re.sub(r"^(https?://)[^/]*@", r"\1", url)
        # Of several, git fetches from the first.
        urls.setdefault(name, re.sub(r"(://[^/:]*):[^/]*@", r"\1@", without_login))
    return urls
