"""Getting a recorded source's objects into a mirror, from wherever they still are."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from tfci.model.git_state import SHORT_ID
from tfci.model.plan import Source
from tfci.model.reporter import Reporter
from tfci.source.git import GitError, Repository, lfs_elsewhere
from tfci.source.packs import pack_reader
from tfci.source.status import remotes
from tfci.source.write_refs import write_shallow
from tfci.util.errors import InfrastructureError, TfciError, UsageError, is_transient

# A record names the remote, so it must not pick a transport that runs a program of its choice.
_FETCH_ENV = {
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "LC_ALL": "C",  # its complaints are read
}
_ALL_HISTORY = "--depth=2147483647"
_UNREACHABLE = re.compile(r"Failed to connect|Could not resolve|Connection refused|unreachable")
# How a checkout reaches its remotes. CI services put their token there.
_ACCESS_SETTINGS = r"^(url\..*\.insteadof|http\..*|credential\..*|core\.sshcommand)$"
_BRANCHES = "+refs/heads/*:refs/remotes/origin/*"


class Fetcher:
    def __init__(
        self, mirror: Repository, source: Source, checkout: Repository | None, reporter: Reporter
    ) -> None:
        """`checkout` is the user's, which is only read."""
        self._mirror = mirror
        self._source = source
        self._checkout = checkout
        self._reporter = reporter
        own = remotes(checkout) if checkout else {}
        # Of an unrelated project, a foreign run gets only commits whose ids it knows.
        self._related = {name: url for name, url in own.items() if _same(url, source.remote)}
        places = (source.remote, *self._related.values(), *own.values())
        self._remotes = list(dict.fromkeys(filter(None, places)))
        self._own_remotes = {*own.values()}
        self._complaints: dict[str, str] = {}
        self.own_project = list(
            dict.fromkeys(filter(None, (source.remote, *self._related.values())))
        )

    @cached_property
    def _checkout_has_the_commit(self) -> bool:
        commit = self._source.commit
        return bool(self._checkout and commit and self._checkout.has(commit))

    @property
    def related_places(self) -> list[str]:
        """Those whose refs are of this project."""
        is_related = self._related or self._checkout_has_the_commit
        own = [str(self._checkout.common_dir)] if self._checkout and is_related else []
        return [*own, *self.own_project]

    def is_checkout_with_the_commit(self, place: str) -> bool:
        return self._is_checkout(place) and self._checkout_has_the_commit

    def _is_checkout(self, place: str) -> bool:
        return self._checkout is not None and place == str(self._checkout.common_dir)

    def obtain(self, pack: Path | None, *, check_files: bool = True) -> str | None:
        """Returns the commit to check out: the recorded one, or a stand-in for a lost merge."""
        commit, parents = self._source.commit, self._source.parents
        if pack:
            self._add(pack)
        if commit and not self._fetch([commit]):
            if len(parents) != 2 or not self._fetch(parents):
                raise self._unobtainable(f"commit {commit} is not available")
            commit = self._merge_again()
        if check_files and self._source.tree and not self._has_all_files(self._source.tree):
            if commit != self._source.commit:
                raise self._unobtainable("merging the parents again gives another tree")
            what = "uncommitted changes" if self._source.changes else "files"
            raise self._unobtainable(f"the run's {what} are not available")
        return commit

    def obtain_ref(self, name: str, commit: str) -> None:
        if not self._fetch([commit]):
            raise self._unobtainable(f"commit {commit}, which was {name}, is not available")

    def offered(self, place: str) -> dict[str, str]:
        """The ids of its branches and tags. Empty if it does not answer."""
        with self._reporter.progress(f"Asking {place} for its refs"):
            listed = self._at(place, ("ls-remote", "--heads", "--tags"), ()) or ""
        return {name: it for it, name in re.findall(r"(\w+)\t([^\n]+)", listed)}

    def fetch_from(self, place: str, ids: Iterable[str]) -> None:
        wanted = {*ids}
        if missing := sorted(wanted - self._mirror.whole_ids(wanted).keys()):
            with self._reporter.progress(f"Fetching the run's refs from {place}"):
                self._try(place, missing)

    def fetch_from_checkout(self, ids: Iterable[str]) -> None:
        if checkout := self._checkout:
            place = str(checkout.common_dir)
            is_related = place in self.related_places
            known = checkout.whole_ids(each for each in ids if is_related or len(each) > SHORT_ID)
            self.fetch_from(place, known.values())

    def fetch_lfs(self, place: str, clone: Repository, commit: str) -> None:
        """In the `clone`, since its .lfsconfig may name the server."""
        options = (*lfs_elsewhere(self._mirror.git_dir), "-c", f"remote.tfci.url={place}")
        with self._reporter.progress(f"Fetching LFS files from {place}"):
            clone.git(*options, "lfs", "fetch", "tfci", commit, env=self._env(place), check=False)

    def deepen(self, ids: Sequence[str], is_done: Callable[[], bool]) -> None:
        """Their whole history, as far as any place has it."""
        own = [str(self._checkout.common_dir)] if self._checkout else []
        for place in (*own, *self._remotes):
            if is_done():
                return
            with self._reporter.progress(f"Fetching older commits from {place}"):
                if not self._try(place, ids, _ALL_HISTORY):
                    self._try(place, [_BRANCHES], _ALL_HISTORY)

    def obtain_history(self, first: str, second: str) -> None:
        """All the commits between the two."""
        if not self._fetch([first, second]):
            raise self._unobtainable(f"commit {self._missing([first, second])[0]} is not available")
        self.deepen(_refspecs([first, second]), lambda: not self._is_cut_between(first, second))

    def _is_cut_between(self, first: str, second: str) -> bool:
        if not (shallow := self._mirror.shallow()):
            return False
        return not shallow.isdisjoint(
            self._mirror.git("rev-list", f"{first}...{second}", "--").split()
        )

    def _add(self, pack: Path) -> None:
        """Its commits are those that no remote has, so the ones that they build on come first."""
        with pack_reader() as alone:
            history = alone.history([pack], self._source)
        bases = {parent for parents in history.values() for parent in parents} - history.keys()
        self._fetch(sorted(bases))
        self._mirror.add_pack(pack)
        lost = set(self._missing(bases))
        if cut := [name for name, parents in history.items() if lost.intersection(parents)]:
            write_shallow(self._mirror, {*self._mirror.shallow(), *cut})

    def _missing(self, commits: Iterable[str]) -> list[str]:
        return [commit for commit in commits if not self._mirror.has(commit)]

    def _fetch(self, commits: Sequence[str]) -> bool:
        """Whether the mirror has them all now."""
        missing = self._missing(commits)
        if missing and self._checkout:
            self._fetch_from_checkout(self._checkout, missing)
            missing = self._missing(missing)
        for remote in self._remotes:
            if missing:
                with self._reporter.progress(f"Fetching {missing[0][:12]} from {remote}"):
                    # Some servers give only what a branch leads to.
                    got_them = self._try(remote, _refspecs(missing))
                    if not got_them and _same(remote, self._source.remote):
                        self._try(remote, [_BRANCHES])
                missing = self._missing(missing)
        return not missing

    def _fetch_from_checkout(self, checkout: Repository, missing: Sequence[str]) -> None:
        wanted = _refspecs(filter(checkout.has, missing))
        if len(wanted) < len(missing):
            # The remote then has to send only what is new.
            wanted += [f"+refs/remotes/{n}/*:refs/remotes/origin/*" for n in self._related][:1]
        if wanted:
            self._try(str(checkout.common_dir), wanted)

    def _try(self, place: str, refspecs: Sequence[str], *options: str) -> bool:
        plain = ("--quiet", "--no-recurse-submodules", "--no-write-fetch-head", "--update-shallow")
        return (
            self._at(place, ("fetch", *plain, "--no-tags", "--stdin", *options), refspecs)
            is not None
        )

    def _at(self, place: str, command: Sequence[str], lines: Sequence[str]) -> str | None:
        """What the command prints, or None if it fails."""
        if self._is_checkout(place):
            # git has accepted this checkout, but safe.directory does not extend to its .git.
            command = (*command, "--upload-pack=git -c 'safe.directory=*' upload-pack")
        stdin = "".join(f"{each}\n" for each in lines)
        try:
            return self._mirror.git(*command, "--", place, stdin=stdin, env=self._env(place))
        except GitError as error:
            self._complaints.setdefault(place, error.complaint.partition("\n")[0])
            return None

    def _env(self, place: str) -> dict[str, str]:
        is_own = self._checkout and place in self._own_remotes
        return _FETCH_ENV | (_access_of(self._checkout) if self._checkout and is_own else {})

    def _merge_again(self) -> str:
        base, head = self._source.parents
        for remote in self._remotes:
            if not self._mirror.git("merge-base", base, head, check=False):
                self._try(remote, _refspecs([base, head]), _ALL_HISTORY)
        try:
            tree = self._mirror.git("merge-tree", "--write-tree", base, head).split()[0]
        except GitError as error:
            why = error.complaint.partition("\n")[0] or "they conflict"
            raise self._unobtainable(f"its parents cannot be merged again ({why})") from None
        self._reporter.notice(
            f"the merge {str(self._source.commit)[:12]} is gone, so {head[:12]} is merged into "
            f"{base[:12]} again. "
            + ("" if self._source.tree else "No tree id is known, so tfci cannot check the result.")
        )
        stamp = {"NAME": "tfci", "EMAIL": "", "DATE": f"@{self._source.commit_time or 0} +0000"}
        env = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in stamp.items()}
        options = ("--no-gpg-sign", "-p", base, "-p", head, "-m", f"Merge {head} into {base}")
        return self._mirror.git("commit-tree", *options, tree, env=env).strip()

    def _has_all_files(self, tree: str) -> bool:
        try:
            self._mirror.git("rev-list", "--objects", "--quiet", tree, "--")
        except GitError:
            return False
        return True

    def _unobtainable(self, what: str) -> TfciError:
        tried = "".join(f"\n  {place}: {why}" for place, why in self._complaints.items())
        if _UNREACHABLE.search(tried) or is_transient(tried):
            return InfrastructureError(what + tried, "check the network, and run this again.")
        return UsageError(
            what + (tried or ("" if self._remotes else ", and no remote is known")),
            "ask for the run's bundle, which `tfci export` makes; it has what was never pushed. "
            "--commit REV or --here runs the same configuration on other code.",
        )


def _access_of(checkout: Repository) -> dict[str, str]:
    """Its own settings as variables, which keeps them out of the mirror and the process list."""
    ask = ("config", "--local", "--includes", "-z", "--get-regexp", _ACCESS_SETTINGS)
    entries = checkout.git(*ask, check=False).split("\0")[:-1]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + len(entries))}
    for number, entry in enumerate(entries, start=first):
        key, has_value, value = entry.partition("\n")
        env[f"GIT_CONFIG_KEY_{number}"] = key
        env[f"GIT_CONFIG_VALUE_{number}"] = value if has_value else "true"
    return env


def _refspecs(commits: Iterable[str]) -> list[str]:
    # Git tells a remote of the commits that refs lead to, which then are not sent again.
    return [f"+{commit}:refs/tfci/{commit}" for commit in commits]


def _same(first: str | None, second: str | None) -> bool:
    """Whether two remotes are one repository, as over ssh and https."""

    def core(url: str) -> str:
        return re.sub(r"^\w+://|^[^/@]*@|\.git/?$|/$", "", url).rpartition("@")[2].replace(":", "/")

    return first is not None and second is not None and core(first) == core(second)
