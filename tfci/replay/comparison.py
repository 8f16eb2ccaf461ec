"""All that differs between an Original and another run."""

from collections.abc import Iterator, Sequence

from tfci.inputs.difference import Difference
from tfci.inputs.editor import BY_THE_REPLAY
from tfci.inputs.layout import layout_differences
from tfci.inputs.process import process_differences
from tfci.inputs.refs import ref_differences
from tfci.inputs.source_diff import source_differences
from tfci.model.paths import ANYWHERE
from tfci.model.recipe import Recipe
from tfci.model.record import Record
from tfci.replay.diff import differences, hardware_facts, known_differences
from tfci.replay.likely_reasons import circumstances, likely_reasons
from tfci.replay.original import Original
from tfci.source.git import Repository
from tfci.source.packs import pack_reader

_RESULTS = ("step", "test", "artifact")
_EXPLAINING = ("variable", "command", "tool", "package", "repository")


def compare(a: Original, b: Original, repositories: Sequence[Repository]) -> list[Difference]:
    """`b` has a record. Of an `a` without one, only what its Recipe says is compared."""
    assert b.record
    source = a.fullest_source
    with pack_reader(repositories) as reader:
        git = None
        if a.record or source.tree:
            checkout = repositories[-1] if repositories else None
            git = reader.to_compare(source, b.record.source, a.packs(checkout) + b.packs(checkout))
        if a.record:
            return differences(a.record, b.record, git)
        found = [*source_differences(source, b.record.source, git)]
    if not a.logged:  # which has only the depth of its history
        found = [*found, *ref_differences(source, b.record.source)]
    found += layout_differences(source, b.record.source)
    return [*found, *_beside_recipe(a.recipe, b.recipe, b.record)]


def _beside_recipe(recipe: Recipe, replayed: Recipe, record: Record) -> Iterator[Difference]:
    given = recipe.paths.move_all(recipe.overrides | recipe.passed_env, ANYWHERE)
    for name, value in (replayed.overrides | replayed.passed_env).items():
        origins = record.origins.get(name)
        if value != given.get(name) and not (origins and origins[-1].file == BY_THE_REPLAY):
            yield Difference("variable", name, given.get(name), value)
    if spec := recipe.sandbox:
        ours = record.sandbox.identities()
        if spec.kind not in ("auto", record.sandbox.kind):
            yield Difference("image", "sandbox", spec.kind, record.sandbox.kind)
        elif spec.pins and ours and not {*spec.pins} & {*ours}:
            yield Difference("image", spec.image or "image", spec.pins[-1], ours[-1])
    yield from process_differences(recipe.process, record.process)
    if recipe.hardware.architecture:
        theirs = hardware_facts(recipe.hardware, recipe.process)
        yield from known_differences(theirs, hardware_facts(replayed.hardware, record.process))


def with_surroundings(
    a: Original, b: Original, found: list[Difference], names: Sequence[str]
) -> tuple[list[Difference], list[str]]:
    """For two runs that ended differently: more differences, and the likely reasons."""
    results = [each for each in found if each.kind in _RESULTS]
    rest = [each for each in found if each.kind not in _RESULTS]
    is_explained = any(
        (each.kind in _EXPLAINING and each.origin_b != BY_THE_REPLAY)
        or (each.kind == "source" and each.name.endswith("files"))
        for each in rest
        if not each.name.startswith("TFCI_DOCKER_")
    )
    place = max((n + 1 for n, each in enumerate(rest) if each.kind == "machine"), default=len(rest))
    rest[place:place] = circumstances(a, b)
    return [*rest, *results], likely_reasons(a, b, names, is_explained=is_explained)
