"""The servers that run beside a job's steps."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from tfci.inputs.checks import IMAGE_PIN, TEXT, check_variables, match, require
from tfci.inputs.difference import Difference, DifferenceKind, unequal
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind, Scope, Values
from tfci.model.configured import MAX_SERVICES, SERVICE_NAME, Service
from tfci.model.plan import Plan
from tfci.model.recipe import Recipe
from tfci.model.record import Record
from tfci.source.git import Repository

_CONTENTS = "image digest"


class ServicesKind(InputKind):
    fields = ("services",)
    scopes = {f"^{_CONTENTS} of ": "worker"}

    def values(self, plan: Plan) -> Values:
        return {
            f"{part} of service '{each.name}'": value
            for each in plan.services
            for part, value in _parts(each).items()
        }

    def unverifiable(self, record: Record) -> Iterator[tuple[Scope, str]]:
        for each in record.services:
            if each.image and "@" not in each.image:
                yield "worker", f"{each.image} has no digest, and may be another image by now"

    def differences(self, a: Record, b: Record, git: Repository | None) -> Iterator[Difference]:
        for name, first, second in _changed(a, b):
            for part, one, other in _unequal_parts(first, second):
                kind: DifferenceKind = "image" if part.startswith("image") else "command"
                yield Difference(kind, f"{part} of service '{name}'", one, other)

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        for name, first, second in _changed(good, bad):
            parts = _unequal_parts(first, second)
            cause = Cause(
                kind="service",
                name=name,
                good=_in_words(first) if first else None,
                bad=_in_words(second) if second else None,
                details=tuple(f"{n}: {a or 'none'} -> {b or 'none'}" for n, a, b in parts),
            )
            yield Factor(cause, is_from_files=any(part != _CONTENTS for part, _, _ in parts))

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        names = {each.cause.name for each in taken}
        own = {each.name: each for each in plan.services if each.name not in names}
        own |= {each.name: each for each in bad.services if each.name in names}
        order = dict.fromkeys(
            each.name for each in (*(bad if taken else plan).services, *own.values())
        )
        return replace(plan, services=tuple(own[name] for name in order if name in own))

    def to_recipe(self, plan: Plan) -> dict[str, Any]:
        outlines = (Service(name=s.name, image=s.image, pins=s.pins) for s in plan.services)
        return {"services": tuple(outlines)}

    def check(self, recipe: Recipe, record: Record | None) -> None:
        require(len(recipe.services) <= MAX_SERVICES, "list of services")
        for each in (record or recipe).services:
            match(SERVICE_NAME, "service's name", each.name)
            match(IMAGE_PIN, "image digest", *each.pins)
            match(TEXT, "service", each.image, each.run, each.ready)
            check_variables(each.env)

    def rows(self, plan: Plan) -> Iterator[tuple[str, str]]:
        return (("service", f"{each.name}: {_in_words(each)}") for each in plan.services)

    def dependencies(self, record: Record) -> Iterator[dict[str, object]]:
        for each in (each for each in record.services if each.pins):
            yield {"name": each.image, "digest": {"sha256": re.sub(".*:", "", each.pins[-1])}}


def _parts(service: Service | None) -> dict[str, str | None]:
    if service is None:
        return {}
    is_named_exactly = "@" in (service.image or "")
    return {
        "image": service.image,
        _CONTENTS: service.pins[-1] if service.pins and not is_named_exactly else None,
        "command": service.run or None,
        "ready check": service.ready or None,
        "time to get ready": f"{service.timeout} s",
        **{f"${name}": value for name, value in service.env.items()},
    }


def _unequal_parts(
    a: Service | None, b: Service | None
) -> list[tuple[str, str | None, str | None]]:
    """One engine may know an image by its digest, and another only by its id."""
    are_others = a and b and a.pins and b.pins and {*a.pins}.isdisjoint(b.pins)
    return [each for each in unequal(_parts(a), _parts(b)) if are_others or each[0] != _CONTENTS]


def _changed(a: Plan, b: Plan) -> Iterator[tuple[str, Service | None, Service | None]]:
    first, second = ({each.name: each for each in plan.services} for plan in (a, b))
    return (each for each in unequal(first, second) if _unequal_parts(*each[1:]))


def _in_words(service: Service) -> str:
    pin = service.pins[-1].rpartition("@")[2] if service.pins else ""
    image = f"{service.image} ({pin})" if pin not in (service.image or "") else service.image
    return ", ".join(filter(None, (image, service.run.strip()))) or "from the job's tools"
