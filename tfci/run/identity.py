"""Whether two runs have the same inputs."""

from collections.abc import Collection

from tfci.inputs.difference import unequal
from tfci.inputs.kind import Scope
from tfci.model.paths import ANYWHERE, Paths
from tfci.model.plan import Plan
from tfci.model.record import Record
from tfci.registry import INPUT_KINDS

ALL_SCOPES: tuple[Scope, ...] = ("job", "worker", "occasion")


def identity(plan: Plan, scopes: Collection[Scope] = ALL_SCOPES) -> dict[tuple[int, str], str]:
    """Each value, by its kind's place in the table and its name."""
    return {
        (number, name): value
        for number, kind in enumerate(INPUT_KINDS)
        for name, value in kind.values(plan).items()
        if value is not None and kind.scope(name) in scopes
    }


def why_not_equal(record: Record, plan: Plan, paths: Paths) -> str | None:
    for (_, name), _, _ in unequal(
        identity(record.portable), identity(plan.moved(paths, ANYWHERE))
    ):
        return f"{name} differs"
    return None


def unrecorded(plan: Plan) -> list[str]:
    return [text for kind in INPUT_KINDS for text in kind.unrecorded(plan)]
