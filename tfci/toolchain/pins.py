"""Solving a toolchain so that it keeps as many of a lock's versions as it can."""

from collections.abc import Collection, Sequence

from tfci.model.plan import CondaPackage, Toolchain
from tfci.toolchain.conda import Solver, exactly
from tfci.toolchain.specs import package_name

_PART_OF_PYTHON = ("python", "python_abi", "cpython", "python-gil", "python-freethreading")


def solve_like(
    specs: Sequence[str], locked: Sequence[Toolchain], upgraded: Collection[str], solver: Solver
) -> tuple[CondaPackage, ...]:
    """`locked` has the closest first. The `upgraded` packages become the newest that fit."""
    newest = solver.solve(specs)  # it also reports specs that cannot be met at all
    has_them = {p.name for p in (*newest, *(locked[0].conda if locked else ()))} & {*upgraded}
    moved = solver.try_to_solve([*specs, *has_them]) or newest if has_them else ()
    constraints = [exactly(each) for each in moved if each.name in upgraded]

    alike = [each for each in locked if _python_of(each.specs) == _python_of(specs)]
    # Another Python's builds would bring that Python with them.
    builds = {name: p for name, p in _by_name(alike).items() if name not in upgraded}
    pins = {name: p for name, p in _by_name(locked).items() if name not in upgraded}
    pins = {n: p for n, p in pins.items() if n not in _PART_OF_PYTHON} | {
        name: builds[name] for name in _PART_OF_PYTHON if name in builds
    }
    named = {*map(package_name, specs)}
    in_order = sorted(pins.values(), key=lambda each: (each.name not in named, each.name))
    _keep([f"{each.name} =={each.version}" for each in in_order], specs, constraints, solver)
    same_version = [each for each in builds.values() if each.version == pins[each.name].version]
    return (
        solver.solve(specs, constraints, favoured=same_version) if pins or constraints else newest
    )


def _keep(pins: Sequence[str], specs: Sequence[str], kept: list[str], solver: Solver) -> None:
    """Adds those that fit to `kept`. Earlier ones have the first say."""
    if pins and solver.try_to_solve(specs, [*kept, *pins]):
        kept += pins
    elif pins[1:]:
        half = len(pins) // 2
        _keep(pins[:half], specs, kept, solver)
        _keep(pins[half:], specs, kept, solver)


def _by_name(toolchains: Sequence[Toolchain]) -> dict[str, CondaPackage]:
    return {package.name: package for each in reversed(toolchains) for package in each.conda}


def _python_of(specs: Sequence[str]) -> set[str]:
    return {spec for spec in specs if package_name(spec) in _PART_OF_PYTHON}
