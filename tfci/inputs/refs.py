"""What git answers about names and history: the branch, the refs, the depth, and its settings."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tfci.inputs.checks import match, require
from tfci.inputs.difference import Difference, between, unequal
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind, Scope, Values
from tfci.inputs.ref_pairs import pairs_of
from tfci.model.git_state import REMOTES, SETTING, SYMBOLIC, TAGS, Refs, hash_of
from tfci.model.plan import BASE_REF, GIT_OBJECT_ID, Plan, Source
from tfci.model.recipe import Recipe
from tfci.model.record import Record
from tfci.source.git import Repository
from tfci.source.refs import FEW
from tfci.util.fingerprint import fingerprint

_REF_NAME = r"refs/(heads|remotes|tags)(/(?!\.)((?!\.\.|@\{)[^\0-\x20\x7f~^:?*\[\\/])+(?<!\.lock))+"
_ID = r"[0-9a-f]{8,64}"
_MOST_DIFFERENCES = 200
_FEW_IN_A_SUBMODULE = 4


class RefsKind(InputKind):
    """Most of it is within the source. `Plan.refs` are those that TensorFlow's scripts name."""

    fields = ("refs",)
    scopes = {"^the refs": "occasion"}  # two workers seldom fetch at the same moment

    def values(self, plan: Plan) -> Values:
        named = {f"ref {name}": commit for name, commit in plan.refs.items()}
        return named | {
            f"the refs{f' in {path}' * bool(path)}": fingerprint(
                sorted(map(repr, each.refs.listed)), each.refs.others, each.refs.shallow
            )
            for path, each in plan.source.by_path().items()
            if each.refs
        }

    def unverifiable(self, record: Record) -> Iterator[tuple[Scope, str]]:
        if any(each.commit and not each.refs for each in record.source.with_submodules()):
            yield "occasion", "its refs are not recorded"

    def differences(self, a: Record, b: Record, git: Repository | None) -> Iterator[Difference]:
        named = [*between("command", *({f"ref {n}": c for n, c in p.refs.items()} for p in (a, b)))]
        yield from named
        found = ref_differences(a.source, b.source)
        yield from (each for each in found if each.name not in {it.name for it in named})

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        causes = {c.name: c for pair in pairs_of(good.source, bad.source) for c in pair.causes()}
        for name, a, b in unequal(good.refs, bad.refs):
            causes[name] = Cause(kind="ref", name=name, good=a, bad=b)
        return map(Factor, causes.values())

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        """The Plan has the trial's commit."""
        names = {each.cause.name for each in taken}
        pairs = {each.path: each for each in pairs_of(good.source, bad.source, known_only=False)}
        source = plan.source.edited(lambda p, it: pairs[p].mixed(it, names) if p in pairs else it)
        refs = {n: (bad if n in names else good).refs.get(n) for n in good.refs | bad.refs}
        return replace(
            plan, source=source, refs={n: commit for n, commit in refs.items() if commit}
        )

    def shortened(self, recipe: Recipe, plan: Plan) -> Recipe:
        def edit(path: str, source: Source) -> Source:
            most = _FEW_IN_A_SUBMODULE if path else FEW
            return replace(source, refs=source.refs and _few(source.refs, most, plan))

        return replace(recipe, source=recipe.source.edited(edit))

    def check(self, recipe: Recipe, record: Record | None) -> None:
        match(BASE_REF, "ref", *recipe.refs)
        match(GIT_OBJECT_ID, "git id", *recipe.refs.values())
        for refs in filter(None, (each.refs for each in recipe.source.with_submodules())):
            every = refs.by_name().values()
            match(_REF_NAME, "ref", *(each.name for each in every))
            match(f"{_ID}|{SYMBOLIC}{_REF_NAME}", "ref", *(each.id for each in every))
            match(GIT_OBJECT_ID, "git id", refs.head, *(each.commit for each in every))
            match(_ID, "git id", *refs.shallow)
            match(SETTING, "setting of git", *map("=".join, refs.settings))
            match(r"\w+\.([^=\0\n]+\.)?\w+", "setting of git", *(key for key, _ in refs.settings))
            require(0 < (refs.depth or 1) < 10**8, "depth")

    def rows(self, plan: Plan) -> Iterator[tuple[str, str]]:
        if refs := plan.source.refs:
            tags = sum(name.startswith(TAGS) for name in refs.by_name())
            facts = [f"on {plan.source.branch}" if plan.source.branch else "detached"]
            facts += [f"{tags:,} tag{'s' * (tags != 1)}"] * (not refs.is_partial)
            yield "git", ", ".join([*facts, *[f"depth {refs.depth}"] * bool(refs.depth)])
        for each in plan.source.with_submodules() if plan.replay else ():
            urls = (
                url
                for key, url in (each.refs.settings if each.refs else ())
                if key.endswith(".url")
            )
            yield from (("remote", url) for url in urls if url != each.remote)


def ref_differences(a: Source, b: Source) -> Iterator[Difference]:
    for pair in pairs_of(a, b):
        for cause in pair.causes(most=_MOST_DIFFERENCES, with_settings=False):
            if SYMBOLIC in f"{cause.good} {cause.bad}":  # those count as circumstances
                continue
            name = f"ref {cause.name}" if pair.is_a_ref(cause) else cause.name
            yield Difference("ref", name, cause.good, cause.bad, details=cause.details)


def _few(refs: Refs, most: int, plan: Plan) -> Refs:
    """Those that the job names come first."""
    every = refs.by_name()
    if len(every) > most:
        of_steps = (text for s in plan.steps for text in (s.run, *s.env.values()))
        texts = (*of_steps, *plan.variables.values(), *plan.passed_env.values())
        words = {*re.findall(r"\w+(?:[./-]\w+)*", " ".join(texts)), *plan.refs}

        def is_named(name: str) -> bool:
            short = name.split("/", 2)[-1]
            return short in words or (name.startswith(REMOTES) and short.partition("/")[2] in words)

        named = [ref for name, ref in every.items() if is_named(name)][: most // 2]
        listed = tuple(dict.fromkeys([*named, *refs.listed[:most]]))[: most + len(named)]
        tags, remotes = hash_of(every, TAGS), hash_of(every, REMOTES)
        refs = replace(refs, listed=listed, others="", tags_hash=tags, remotes_hash=remotes)
    else:
        refs = replace(refs, newest_tag=0)
    return replace(refs, shallow=refs.shallow[:most])
