"""Getting the objects of recorded refs into a mirror, and working out those that a line omits."""

import re
from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct

from tfci.model.git_state import BRANCHES, REMOTES, SYMBOLIC, TAGS, Ref, Refs, hash_of
from tfci.model.phrases import first_few
from tfci.source.fetch import Fetcher
from tfci.source.git import Repository
from tfci.source.packs import pack_reader
from tfci.source.refs import LIST_REFS, DatedRef, nearness, parse_refs
from tfci.source.write_refs import write_refs

_MOST_SINGLE_FETCHES = 10
_FULL_ID = 40


class RefFinder(Struct):
    mirror: Repository
    fetcher: Fetcher
    head: str | None
    lacks: list[str] = []

    def find(self, refs: Refs | None) -> dict[str, str]:
        """Whole ids by name, of those that can be had. The mirror has their objects."""
        if refs is None:
            return self._tags_in_the_history()
        wanted = refs.by_name()
        found = {name: ref.id for name, ref in wanted.items() if ref.id.startswith(SYMBOLIC)}
        found |= self._obtain({n: r for n, r in wanted.items() if n not in found}, refs)
        lost = [name for name in wanted if name not in found and not name.startswith(BRANCHES)]
        stand_ins = {name: each for name in lost if (each := self._stand_in(wanted[name]))}
        if stand_ins:
            self.lacks.append(
                f"the tag {_names(stand_ins)} was never pushed, so it is made again, without its "
                "message; the run's bundle has it"
            )
        if lost := [name for name in lost if name not in stand_ins]:
            self.lacks.append(f"the run had the ref {_names(lost)}, whose commit is not available")
        left_out = self._other_tags(refs) | self._other_remotes(refs) if refs.is_partial else {}
        return left_out | found | stand_ins

    def _obtain(self, wanted: Mapping[str, Ref], refs: Refs) -> dict[str, str]:
        found: dict[str, str] = {}

        def missing() -> dict[str, Ref]:
            rest = {name: ref for name, ref in wanted.items() if name not in found}
            ids = self.mirror.whole_ids(ref.id for ref in rest.values())
            found.update({name: ids[ref.id] for name, ref in rest.items() if ref.id in ids})
            return {name: ref for name, ref in rest.items() if name not in found}

        if rest := missing():
            ids = [each for ref in rest.values() for each in (ref.id, ref.commit) if each]
            self.fetcher.fetch_from_checkout(ids)
            rest = missing()
        # What only a local branch leads to is on no remote.
        for place, prefix in self._places(refs):
            if rest := {name: ref for name, ref in rest.items() if not name.startswith(BRANCHES)}:
                self._fetch(place, prefix, rest)
                rest = missing()
        return found

    def _places(self, refs: Refs) -> Iterator[tuple[str, str]]:
        """Each with the start of the names that its branches have here."""
        urls = {
            url: key[7:-4] for key, url in refs.settings if re.fullmatch(r"remote\..*\.url", key)
        }
        for place in dict.fromkeys((*self.fetcher.own_project, *urls)):
            yield place, f"{REMOTES}{urls.get(place, 'origin')}/"

    def _fetch(self, place: str, prefix: str, wanted: Mapping[str, Ref]) -> None:
        offered = self.fetcher.offered(place)
        if not offered:
            return
        theirs = (BRANCHES + n.removeprefix(prefix) if n.startswith(prefix) else n for n in wanted)
        # A branch that has moved on still leads to where it was.
        self.fetcher.fetch_from(place, [offered[name] for name in theirs if name in offered])
        whole = {ref.commit or ref.id for ref in wanted.values() if len(ref.id) >= _FULL_ID}
        for each in sorted(whole - self.mirror.whole_ids(whole).keys())[:_MOST_SINGLE_FETCHES]:
            self.fetcher.fetch_from(place, [each])

    def _stand_in(self, tag: Ref) -> str | None:
        if not (tag.commit and self.mirror.commits_of([tag.commit]).get(tag.commit) == tag.commit):
            return None
        name = tag.name.removeprefix(TAGS)
        time = self.mirror.git("log", "-1", "--format=%ct", "--no-show-signature", tag.commit, "--")
        text = (
            f"object {tag.commit}\ntype commit\ntag {name}\ntagger tfci <> {time.strip()} +0000\n\n"
        )
        return self.mirror.git("hash-object", "-t", "tag", "-w", "--stdin", stdin=text).strip()

    def _other_remotes(self, refs: Refs) -> dict[str, str]:
        """The remotes' branches of today, if they are still those of the run."""
        listed = refs.by_name()
        if hash_of(listed, REMOTES) == refs.remotes_hash:
            return {}
        offered = {
            prefix + name.removeprefix(BRANCHES): it
            for place, prefix in self._places(refs)
            for name, it in self.fetcher.offered(place).items()
            if name.startswith(BRANCHES)
        }
        today = {name: Ref(name, it) for name, it in offered.items()}
        if hash_of(today | listed, REMOTES) != refs.remotes_hash:
            self.lacks.append(
                "the repro line lists only some of the run's remote-tracking refs, and the others "
                "are not those of today; the bundle has them all"
            )
            return {}
        return self._obtain({name: ref for name, ref in today.items() if name not in listed}, refs)

    def _other_tags(self, refs: Refs) -> dict[str, str]:
        """Those that are as old as the run's, and no nearer to its commit than those listed."""
        listed = refs.by_name()
        if hash_of(listed, TAGS) == refs.tags_hash:
            return {}
        near = nearness(
            self.mirror, refs.head if refs.head and self.mirror.has(refs.head) else None
        )
        tagged = (ref.commit or ref.id for ref in refs.listed if ref.name.startswith(TAGS))
        nearest = min((near.get(commit, len(near)) for commit in tagged), default=0)
        tags: dict[str, Ref] = {}
        for place in self.fetcher.related_places:
            if offered := _tags_among(self.fetcher.offered(place)):
                tags = {
                    each.ref.name: each.ref
                    for each in self._described(place, offered)
                    if each.time <= refs.newest_tag and near.get(each.commit, len(near)) >= nearest
                }
            if hash_of(tags | listed, TAGS) == refs.tags_hash:
                break
        else:
            self.lacks.append(
                "the repro line lists only some of the run's tags, and the others are not those "
                "of today; the bundle has them all"
            )
        return {name: ref.id for name, ref in tags.items()}

    def _tags_in_the_history(self) -> dict[str, str]:
        """For a run whose refs are not known, which gets those that `git describe` reads."""
        for place in self.fetcher.related_places if self.head else ():
            offered = self.fetcher.offered(place)
            commits = {
                name: offered.get(f"{name}^{{}}", it) for name, it in _tags_among(offered).items()
            }
            known = self.mirror.whole_ids(commits.values())
            tags = {name: offered[name] for name, commit in commits.items() if commit in known}
            if tags or self.fetcher.is_checkout_with_the_commit(place):
                merged = self._described(place, tags, f"--merged={self.head}") if tags else []
                return {each.ref.name: each.ref.id for each in merged}
        return {}

    def _described(self, place: str, tags: Mapping[str, str], *options: str) -> list[DatedRef]:
        self.fetcher.fetch_from(place, tags.values())
        known = self.mirror.whole_ids(tags.values())
        with pack_reader([self.mirror]) as reader:
            scratch = reader.holding([], self.head or "")
            write_refs(
                scratch, {n: it for n, it in tags.items() if it in known}, self.mirror.shallow()
            )
            return parse_refs(scratch.git(LIST_REFS[0], *options, *LIST_REFS[1:]))


def _tags_among(offered: Mapping[str, str]) -> dict[str, str]:
    return {n: it for n, it in offered.items() if n.startswith(TAGS) and not n.endswith("^{}")}


def _names(refs: Collection[str]) -> str:
    return first_few([name.split("/", 2)[-1] for name in refs])
