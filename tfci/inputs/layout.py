"""The form of the source's files: modes, line ends, LFS data or pointers, and a sparse checkout."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tfci.inputs.checks import TEXT, match, require
from tfci.inputs.difference import Difference, on_one_side
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind, Values
from tfci.model.git_state import Layout
from tfci.model.plan import GIT_OBJECT_ID, Plan, Source
from tfci.model.recipe import Recipe
from tfci.model.record import Record
from tfci.source.git import Repository
from tfci.source.layout import cut_to
from tfci.util.fingerprint import fingerprint

_MOST_IN_A_LINE = 10
_MOST_DETAILS = 100


class _Aspect(Struct, frozen=True):
    name: str
    fields: tuple[str, ...]
    rule: Callable[[Layout], str]
    exceptions: Callable[[Layout], list[str]]

    def of(self, layout: Layout) -> str:
        listed = self.exceptions(layout)
        return self.rule(layout) + f" ({len(listed):,} listed, {fingerprint(listed)[:8]})" * bool(
            listed
        )


_ASPECTS = (
    _Aspect(
        "file modes",
        ("umask", "modes"),
        lambda it: f"umask {it.umask:03o}",
        lambda it: [f"{path} has {mode:03o}" for path, mode in it.modes],
    ),
    _Aspect(
        "line ends",
        ("crlf", "line_ends", "verbatim"),
        lambda it: "CRLF, as with core.autocrlf" if it.crlf else "as committed",
        lambda it: (
            [f"{path} has {form.upper()}" for path, form in it.line_ends]
            + [f"{each.path} is {each.actual[:12]}" for each in it.verbatim]
        ),
    ),
    _Aspect(
        "LFS files",
        ("lfs", "lfs_exceptions"),
        lambda it: "data" if it.lfs else "pointers",
        lambda it: [f"{path} is {'a pointer' if it.lfs else 'data'}" for path in it.lfs_exceptions],
    ),
    _Aspect(
        "sparse checkout",
        ("sparse", "cone", "present", "absent"),
        lambda it: "some files" if it.sparse is not None or it.absent else "all files",
        lambda it: [
            *(it.sparse or ()),
            *(f"{path} is there" for path in it.present),
            *(f"{path} is missing" for path in it.absent),
        ],
    ),
)


class LayoutKind(InputKind):
    """It is within the source."""

    scopes = {"": "worker"}

    def values(self, plan: Plan) -> Values:
        """Only what is not as in a plain checkout."""
        return {
            _label(path, aspect): value
            for path, each in plan.source.by_path().items()
            for aspect in _ASPECTS
            if (value := aspect.of(each.layout or Layout())) != aspect.of(Layout())
        }

    def unrecorded(self, plan: Plan) -> Iterator[str]:
        if any(each.layout and each.layout.is_partial for each in plan.source.with_submodules()):
            yield (
                "the record does not list every file whose mode, line ends or other details "
                "differ from a plain checkout"
            )

    def differences(self, a: Record, b: Record, git: Repository | None) -> Iterator[Difference]:
        return layout_differences(a.source, b.source)

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        for each in layout_differences(good.source, bad.source):
            yield Factor(
                Cause(
                    kind="checkout", name=each.name, good=each.a, bad=each.b, details=each.details
                )
            )

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        names = {each.cause.name for each in taken}
        first, second = _layouts(good.source), _layouts(bad.source)

        def mixed(path: str, source: Source) -> Source:
            a, b = first.get(path), second.get(path)
            if not (a and b):
                return replace(source, layout=a or b)
            fields = (f for it in _ASPECTS if _label(path, it) in names for f in it.fields)
            data = tuple(dict.fromkeys((*a.lfs_data, *b.lfs_data)))
            layout = replace(a, lfs_data=data, **{name: getattr(b, name) for name in fields})
            return replace(source, layout=layout)

        return replace(plan, source=plan.source.edited(mixed))

    def shortened(self, recipe: Recipe, plan: Plan) -> Recipe:
        def edit(_: str, source: Source) -> Source:
            # Only the bundle has these files' contents.
            layout = source.layout and cut_to(replace(source.layout, lfs_data=()), _MOST_IN_A_LINE)
            if layout and layout.verbatim:
                layout = replace(layout, verbatim=(), is_partial=True)
            return replace(source, layout=layout)

        return replace(recipe, source=recipe.source.edited(edit))

    def check(self, recipe: Recipe, record: Record | None) -> None:
        for each in _layouts(recipe.source).values():
            require(0 <= each.umask <= 0o077, "umask")
            require(all(0 <= mode <= 0o3777 for _, mode in each.modes), "mode")
            match(TEXT, "path", *each.absent, *(each.sparse or ()))
            contents = (*each.verbatim, *each.lfs_data)
            match(GIT_OBJECT_ID, "git id", *(it for c in contents for it in (c.stored, c.actual)))

    def rows(self, plan: Plan) -> Iterator[tuple[str, str]]:
        if unusual := [f"{name}: {value}" for name, value in self.values(plan).items()]:
            yield "files", "; ".join(unusual)


def layout_differences(a: Source, b: Source) -> Iterator[Difference]:
    first, second = _layouts(a), _layouts(b)
    for path, aspect in ((path, it) for path in first if path in second for it in _ASPECTS):
        sides = first[path], second[path]
        if (then := aspect.of(sides[0])) != (now := aspect.of(sides[1])):
            listed = [{*aspect.exceptions(each)} for each in sides]
            only = (sorted(listed[n] - listed[1 - n])[:_MOST_DETAILS] for n in (0, 1))
            yield Difference(
                "checkout", _label(path, aspect), then, now, details=on_one_side(*only)
            )


def _layouts(source: Source) -> dict[str, Layout]:
    return {path: each.layout for path, each in source.by_path().items() if each.layout}


def _label(path: str, aspect: _Aspect) -> str:
    return f"{path.rstrip('/')}: {aspect.name}" if path else aspect.name
