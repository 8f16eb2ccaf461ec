"""Replays that start from cold, in surroundings that a reproducible build does not depend on."""

from msgspec import Struct

from tfci.model.plan import STEP_UMASK


class Rebuild(Struct, frozen=True, kw_only=True):
    name: str  # part of the clone's path
    umask: int = STEP_UMASK  # of the steps, and of the checkout
    days_old: int = 0  # the checkout's files


FIRST_BUILD = Rebuild(name="first")
SECOND_BUILD = Rebuild(name="somewhere-else", umask=0o002, days_old=400)
