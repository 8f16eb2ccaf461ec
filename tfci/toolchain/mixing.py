"""The toolchains between two locks, which take each package from the one or from the other."""

from collections.abc import Collection

from msgspec.structs import replace

from tfci.model.plan import CondaPackage, PypiPackage, Toolchain
from tfci.toolchain.specs import PYPI_PREFIX, asked_for
from tfci.util.errors import UsageError
from tfci.util.folders import Cache

AnyPackage = CondaPackage | PypiPackage


def by_name(toolchain: Toolchain) -> dict[str, AnyPackage]:
    wheels = {PYPI_PREFIX + each.name: each for each in toolchain.pypi}
    return {**{each.name: each for each in toolchain.conda}, **wheels}


def choices(good: Toolchain, bad: Toolchain) -> list[str]:
    """A package that only one lock has comes with whichever needs it, unless a spec names it."""
    a, b, asked = by_name(good), by_name(bad), asked_for(good, bad)
    return sorted(
        name
        for name in a | b
        if a.get(name) != b.get(name)
        and (name in asked or name.startswith(PYPI_PREFIX) or (name in a and name in b))
    )


def mixed(
    good: Toolchain, bad: Toolchain, taken: Collection[str], channel: str, cache: Cache
) -> Toolchain:
    """`taken` are the choices that are as in `bad`. Raises UsageError if that cannot be solved."""
    from tfci.toolchain.conda import Solver

    every = choices(good, bad)
    if len(taken) in (0, len(every)):
        return bad if taken else good
    a, b = by_name(good), by_name(bad)
    sides = {name: (b if name in taken else a).get(name) for name in every}
    allowed = {name: each for name, each in {**a, **b, **sides}.items() if each}
    conda = [each for each in allowed.values() if isinstance(each, CondaPackage)]
    names = sorted(asked_for(good, bad) & {each.name for each in conda})
    solved = Solver(channel, cache).solve_among(names, conda)
    if solved is None:
        raise UsageError("this mix of the two locks cannot be solved", "take another one.")
    wheels = tuple(each for each in allowed.values() if isinstance(each, PypiPackage))
    return replace(bad, conda=solved, pypi=wheels)
