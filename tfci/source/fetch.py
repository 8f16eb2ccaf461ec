"""Getting a recorded source's objects into a private clone, from wherever they still are."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tfci.model.plan import Source
from tfci.model.reporter import Reporter
from tfci.source.git import GitError, Repository
from tfci.source.packs import pack_reader
from tfci.source.status import remotes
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
        self, clone: Repository, source: Source, checkout: Repository | None, reporter: Reporter
    ) -> None:
        """`checkout` is the user's, which is only read."""
        self._clone = clone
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

    def obtain(self, pack: Path | None) -> str | None:
        """Returns the commit to check out: the recorded one, or a stand-in for a lost merge."""
        commit, parents = self._source.commit, self._source.parents
        if pack:
            self._add(pack)
        if commit and not self._fetch([commit]):
            if len(parents) != 2 or not self._fetch(parents):
                raise self._unobtainable(f"commit {commit} cannot be had")
            commit = self._merge_again()
        if self._source.tree and not self._has_all_files(self._source.tree):
            if commit != self._source.commit:
                raise self._unobtainable("merging the parents again gives another tree")
            what = "uncommitted changes" if self._source.changes else "files"
            raise self._unobtainable(f"the run's {what} cannot be had")
        return commit

    def obtain_refs(self, refs: Mapping[str, str]) -> None:
        for name, commit in refs.items():
            if not self._fetch([commit]):
                raise self._unobtainable(f"commit {commit}, which was {name}, cannot be had")
            self._clone.git("update-ref", f"refs/remotes/{name}", commit)

    def obtain_history(self, first: str, second: str) -> None:
        """All the commits between the two, as far as any place has them."""
        if not self._fetch([first, second]):
            raise self._unobtainable(f"commit {self._missing([first, second])[0]} cannot be had")
        own = [str(self._checkout.common_dir)] if self._checkout else []
        for place in (*own, *self._remotes):
            if self._is_cut_between(first, second):
                with self._reporter.progress(f"Fetching older commits from {place}"):
                    if not self._try(place, _refspecs([first, second]), _ALL_HISTORY):
                        self._try(place, [_BRANCHES], _ALL_HISTORY)

    def _is_cut_between(self, first: str, second: str) -> bool:
        shallow = self._clone.git_dir / "shallow"
        if not shallow.exists():
            return False
        between = self._clone.git("rev-list", f"{first}...{second}", "--")
        return not {*between.split()}.isdisjoint(shallow.read_text().split())

    def _add(self, pack: Path) -> None:
        """Its commits are those that no remote has, so the ones that they build on come first."""
        history = {}
        if self._source.commit:
            with pack_reader() as alone:
                history = alone.history([pack], self._source.commit)
        bases = {parent for parents in history.values() for parent in parents} - history.keys()
        self._fetch(sorted(bases))
        self._clone.add_pack(pack)
        lost = set(self._missing(bases))
        if cut := [name for name, parents in history.items() if lost.intersection(parents)]:
            shallow = self._clone.git_dir / "shallow"
            known = shallow.read_text().split() if shallow.exists() else []
            shallow.write_text("".join(f"{name}\n" for name in sorted({*known, *cut})))

    def _missing(self, commits: Iterable[str]) -> list[str]:
        return [commit for commit in commits if not self._clone.has(commit)]

    def _fetch(self, commits: Sequence[str]) -> bool:
        """Whether the clone has them all now."""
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
        env = _FETCH_ENV
        if self._checkout and place in self._own_remotes:
            env = env | _access_of(self._checkout)
        elif self._checkout and place == str(self._checkout.common_dir):
            # git has accepted this checkout, but safe.directory does not extend to its .git.
            options += ("--upload-pack=git -c 'safe.directory=*' upload-pack",)
        try:
            self._clone.git("fetch", *plain, *options, "--", place, *refspecs, env=env)
        except GitError as error:
            self._complaints.setdefault(place, error.complaint.partition("\n")[0])
            return False
        return True

    def _merge_again(self) -> str:
        base, head = self._source.parents
        for remote in self._remotes:
            if not self._clone.git("merge-base", base, head, check=False):
                self._try(remote, _refspecs([base, head]), _ALL_HISTORY)
        try:
            tree = self._clone.git("merge-tree", "--write-tree", base, head).split()[0]
        except GitError as error:
            why = error.complaint.partition("\n")[0] or "they conflict"
            raise self._unobtainable(f"its parents cannot be merged again ({why})") from None
        self._reporter.notice(
            f"the merge {str(self._source.commit)[:12]} is gone, so {head[:12]} is merged into "
            f"{base[:12]} again. "
            + ("" if self._source.tree else "The text has no tree to check that against.")
        )
        stamp = {"NAME": "tfci", "EMAIL": "", "DATE": f"@{self._source.commit_time or 0} +0000"}
        env = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in stamp.items()}
        options = ("--no-gpg-sign", "-p", base, "-p", head, "-m", f"Merge {head} into {base}")
        return self._clone.git("commit-tree", *options, tree, env=env).strip()

    def _has_all_files(self, tree: str) -> bool:
        try:
            self._clone.git("rev-list", "--objects", "--quiet", tree, "--")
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
    """Its own settings as variables, which keeps them out of the clone and the process list."""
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
    # With a ref to store it in, git also brings the tags that `git describe` needs.
    return [f"+{commit}:refs/tfci/{commit}" for commit in commits]


def _same(first: str | None, second: str | None) -> bool:
    """Whether two remotes are one repository, as over ssh and https."""

    def core(url: str) -> str:
        return re.sub(r"^\w+://|^[^/@]*@|\.git/?$|/$", "", url).rpartition("@")[2].replace(":", "/")

    return first is not None and second is not None and core(first) == core(second)
