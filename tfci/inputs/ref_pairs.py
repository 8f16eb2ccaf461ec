"""The refs of one repository in two runs: how they differ, and what lies between."""

from collections.abc import Collection, Iterator
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from tfci.inputs.difference import on_one_side
from tfci.inputs.factor import Cause
from tfci.model.git_state import BRANCHES, SHORT_ID, SYMBOLIC, TAGS, Ref, Refs, hash_of
from tfci.model.plan import Source

_MOST_CAUSES = 50  # more count as one
_BRANCH, _DEPTH = "the branch", "the depth of history"
_SETTINGS, _OTHERS = "git's settings", "the other refs"
_TAGS = "the tags that the repro line leaves out"


class RefPair(Struct, frozen=True, dict=True):
    path: str
    good: Source
    bad: Source

    @cached_property
    def _sides(self) -> tuple[Refs, Refs]:
        return self.good.refs or Refs(), self.bad.refs or Refs()

    @cached_property
    def _by_name(self) -> tuple[dict[str, Ref], dict[str, Ref]]:
        return self._sides[0].by_name(), self._sides[1].by_name()

    @cached_property
    def _following(self) -> set[str]:
        """The branches that are at each run's own commit. They differ as the commits do."""
        good, bad = self._by_name
        heads = [each.head for each in self._sides]
        return {
            name
            for name in good.keys() & bad.keys()
            if not name.startswith(TAGS) and [good[name].id, bad[name].id] == heads
        }

    @cached_property
    def _differing(self) -> dict[str, str]:
        """Whole names by short ones, the most wanted first."""
        good, bad = self._by_name
        checked_out = {f"{BRANCHES}{each.branch}" for each in (self.good, self.bad)}
        found: dict[str, str] = {}
        for name in (*(r.name for each in self._sides for r in each.listed), *good, *bad):
            a, b = good.get(name), bad.get(name)
            is_unknown = (not a and self._sides[0].is_partial) or (
                not b and self._sides[1].is_partial
            )
            goes_with_a_commit = name in self._following or (name in checked_out and not (a and b))
            if not (is_unknown or goes_with_a_commit or _is_equal(a, b)):
                short = name.split("/", 2)[-1]
                found.setdefault(short if found.get(short, name) == name else name, name)
        return found

    def _label(self, name: str) -> str:
        return f"{self.path.rstrip('/')}: {name}" if self.path else name

    def is_a_ref(self, cause: Cause) -> bool:
        return cause.name.removeprefix(self._label("")) in self._differing

    def causes(self, most: int = _MOST_CAUSES, *, with_settings: bool = True) -> Iterator[Cause]:
        def cause(name: str, a: str | None, b: str | None, *details: str) -> Iterator[Cause]:
            if a != b or details:
                yield Cause(kind="ref", name=self._label(name), good=a, bad=b, details=details)

        good, bad = self._sides
        yield from cause(_BRANCH, self.good.branch, self.bad.branch)
        yield from cause(_DEPTH, _depth(good), _depth(bad))
        differing = [*self._differing.items()]
        for short, name in differing[:most]:
            then, now = (_shown(each.get(name)) for each in self._by_name)
            yield from cause(short, then, now)
        if rest := differing[most:]:
            counts = (sum(name in each for _, name in rest) for each in self._by_name)
            a, b = (f"{count:,} refs" for count in counts)
            yield from cause(_OTHERS, a, b, *(short for short, _ in rest[:most]))
        if good.is_partial or bad.is_partial:
            hashes = [e.tags_hash or hash_of(e.by_name(), TAGS) for e in self._sides]
            yield from cause(_TAGS, *hashes)
        a, b = (", ".join(_shared_settings(each)) for each in self._sides)
        if with_settings and a != b:
            lines = on_one_side(_shared_settings(good), _shared_settings(bad))
            yield from cause(_SETTINGS, a or None, b or None, *lines)

    def mixed(self, source: Source, taken: Collection[str]) -> Source:
        """`source` with the good run's refs, apart from the causes of these names."""

        def side(cause: str) -> int:
            return int(self._label(cause) in taken)

        branch = (self.good, self.bad)[side(_BRANCH)].branch
        if not (self.good.refs and self.bad.refs):
            return replace(source, branch=branch, refs=self.good.refs or self.bad.refs)
        refs = dict(self._by_name[0])
        for number, (short, name) in enumerate(self._differing.items()):
            if side(short if number < _MOST_CAUSES else _OTHERS):
                refs.pop(name, None)
                refs |= {name: self._by_name[1][name]} if name in self._by_name[1] else {}
        if side(_BRANCH) and f"{BRANCHES}{self.good.branch}" not in self._by_name[1]:
            refs.pop(f"{BRANCHES}{self.good.branch}", None)
        refs |= {name: Ref(name, source.commit) for name in self._following if source.commit}

        deep = self._sides[side(_DEPTH)]
        if _depth(self._sides[0]) == _depth(self._sides[1]):
            deep = self._sides[source.commit == self._sides[1].head]
        # The branch's own settings go with the branch.
        settings = [
            s for s in self._sides[side(_SETTINGS)].settings if not s[0].startswith("branch.")
        ]
        settings += [s for s in self._sides[side(_BRANCH)].settings if s[0].startswith("branch.")]
        whole = [each for each in refs.values() if len(each.id) > SHORT_ID]
        others = (f"{each.id} {each.name}\n" for each in refs.values() if len(each.id) <= SHORT_ID)
        mixed = replace(
            deep,
            listed=tuple(whole),
            others="".join(others),
            settings=tuple(settings),
        )
        return replace(source, branch=branch, refs=mixed)


def pairs_of(good: Source, bad: Source, *, known_only: bool = True) -> list[RefPair]:
    """For each repository that both have, or unless `known_only`, that either has."""
    first, second = good.by_path(), bad.by_path()
    if not known_only:
        first, second = second | first, first | second
    pairs = (RefPair(path, each, second[path]) for path, each in first.items() if path in second)
    return [each for each in pairs if not known_only or (each.good.refs and each.bad.refs)]


def _is_equal(a: Ref | None, b: Ref | None) -> bool:
    if not (a and b) or SYMBOLIC in a.id + b.id:
        return a == b
    return a.id.startswith(b.id) or b.id.startswith(a.id)


def _shown(ref: Ref | None) -> str | None:
    if ref is None:
        return None
    return f"{ref.commit} (annotated as {ref.id[:SHORT_ID]})" if ref.commit else ref.id


def _depth(refs: Refs) -> str:
    if refs.depth:
        return f"{refs.depth} commit{'s' * (refs.depth > 1)}"
    return "cut off for other refs" if refs.shallow else "all of it"


def _shared_settings(refs: Refs) -> list[str]:
    return [f"{key}={value}" for key, value in refs.settings if not key.startswith("branch.")]
