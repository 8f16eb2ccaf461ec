"""A Plan with a worker's paths in place of the user's."""

from typing import TypeVar

from msgspec.structs import replace

from tfci.model.paths import Paths
from tfci.model.plan import Plan

P = TypeVar("P", bound=Plan)


def moved(plan: P, near: Paths, far: Paths) -> P:
    words = tuple(near.move(each, far) for each in plan.sandbox.docker_args)
    return replace(plan.moved(near, far), sandbox=replace(plan.sandbox, docker_args=words))
