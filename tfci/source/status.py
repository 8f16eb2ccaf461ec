"""What one `git status` reports, and the facts of the commit that it starts from."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from tfci.model.git_state import SETTING, Refs
from tfci.model.plan import Change, ChangeKind, Source
from tfci.source.git import GitError, Repository, lfs_elsewhere
from tfci.source.refs import LIST_REFS, describe_refs, parse_refs
from tfci.util import files

# In porcelain v2, the number of fields before the path: changed, unmerged, untracked.
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignore-submodules=none"),
)
_SETTINGS = ("config", "-z", "--show-scope", "--get-regexp", r"^(remote|branch|core)\.")


def read_status(repository: Repository) -> Source:
    """The checkout's state. Its `tree` is still the commit's, without the changes."""
    return Status(repository, with_refs=False).source()


class Status:
    """A `git status` that starts now."""

    def __init__(self, repository: Repository, *, with_refs: bool = True) -> None:
        self.started = time.time_ns()
        self._repository = repository
        # git-lfs makes this folder if git asks it whether a file has changed.
        self._aside = Path(tempfile.gettempdir(), f"tfci-lfs-{os.urandom(8).hex()}")
        self._report = repository.start(*lfs_elsewhere(self._aside), *_STATUS)
        self.listing = cache(repository.start("ls-files", "-v", "-z"))
        self._settings = cache(repository.start(*_SETTINGS, check=False))
        self._refs = repository.start(*LIST_REFS) if with_refs else None
        # Known once the source is.
        self.overlooked: list[str] = []
        self.skipped: list[str] = []  # missing, as in a sparse checkout
        self.edited_within: list[str] = []  # repositories, even if .gitmodules does not list them

    def source(self) -> Source:
        entries = []
        try:
            report = self._whole_report()
        finally:
            files.remove(self._aside)
        for entry in report.split("\0")[:-1]:
            if entry.startswith("1 .M S."):  # its commit is still the one in the index
                self.edited_within.append(entry.split(" ", _FIELDS_BEFORE_PATH["1"])[-1])
            else:
                entries.append(entry)
        return _source_of(self._repository, entries, _urls(self.settings()))

    def settings(self, *, own: bool = False) -> list[tuple[str, str]]:
        """Steps have a HOME of their own, so they see only the repository's `own`."""
        return _settings_in(self._settings(), own)

    def refs(self, source: Source, is_secret: Callable[[str], bool]) -> Refs | None:
        """None if one is broken, so that git will not list them."""
        try:
            listing = self._refs() if self._refs else ""
        except GitError:
            return None
        found = parse_refs(listing)
        if is_secret(listing):
            found = [each for each in found if not is_secret(each.ref.name + each.ref.id)]
        settings = [each for each in self.settings(own=True) if not is_secret("=".join(each))]
        return describe_refs(self._repository, source, found, settings)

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
        self.skipped = sorted({path for _, path in marked} - {*self.overlooked})
        if not self.overlooked:
            return report
        with tempfile.TemporaryDirectory() as scratch:
            own = {"GIT_INDEX_FILE": shutil.copy2(repository.git_dir / "index", scratch)}
            listed = "".join(f"{path}\0" for path in self.overlooked)
            for option in ("--no-assume-unchanged", "--no-skip-worktree"):
                unmark = ("-c", "core.splitIndex=false", "update-index", option, "-z", "--stdin")
                repository.git(*unmark, stdin=listed, env=own)
            options = ("-c", "core.ignoreStat=false", *lfs_elsewhere(self._aside))
            return repository.git(*options, *_STATUS, env=own)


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
    return _urls(_settings_in(repository.git(*_SETTINGS, check=False), own=False))


def own_settings(repository: Repository) -> list[tuple[str, str]]:
    """Those that a copy or a replay gets."""
    found = _settings_in(repository.git(*_SETTINGS, check=False), own=True)
    return [each for each in found if re.fullmatch(SETTING, "=".join(each))]


def _preferred(urls: dict[str, str], upstream: str) -> str | None:
    """The URL of the branch's remote, else of origin, else of any."""
    return next((urls[n] for n in (upstream.partition("/")[0], "origin", *urls) if n in urls), None)


def _settings_in(listed: str, own: bool) -> list[tuple[str, str]]:
    """With URLs that have no credentials."""
    settings = []
    for scope, key, has_value, value in re.findall(r"(\w+)\0([^\n\0]+)(\n?)([^\0]*)\0", listed):
        if key.endswith((".url", ".remote")):
            value = re.sub(r"^(https?://)[^/]*@", r"\1", value)
            value = re.sub(r"(://[^/:]*):[^/]*@", r"\1@", value)
        if not own or scope in ("local", "worktree"):
            settings.append((key, value if has_value else "true"))
    return settings


def _urls(settings: list[tuple[str, str]]) -> dict[str, str]:
    urls: dict[str, str] = {}
    for key, url in settings:
        if name := re.fullmatch(r"remote\.(.+)\.url", key):
            urls.setdefault(name[1], url)  # of several, git fetches from the first
    return urls
