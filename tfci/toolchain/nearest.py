"""A toolchain for a job that has no lock, as near to its versions as the channel allows."""

from collections.abc import Iterator, Sequence

from tfci.model.plan import Toolchain
from tfci.toolchain.specs import PLATFORM, package_name, with_the_base
from tfci.util.folders import Cache


def nearest_toolchain(specs: Sequence[str], channel: str, cache: Cache) -> Toolchain:
    from tfci.toolchain import conda

    with cache.use():
        solver = conda.Solver(channel, cache)
        solved = solver.try_to_solve(specs)
        if solved is None:
            fixed = with_the_base(())
            chosen = {package_name(s): s if s in fixed else package_name(s) for s in specs}
            # Python first, since the most depends on it.
            for spec in sorted(specs, key=lambda each: package_name(each) != "python"):
                name = package_name(spec)
                for looser in _loosened(spec) if spec != chosen[name] else ():
                    if solver.try_to_solve([*(chosen | {name: looser}).values()]):
                        chosen[name] = looser
                        break
            solved = solver.solve([*chosen.values()])
    packages = sorted(solved, key=lambda each: each.name)
    return Toolchain(platform=PLATFORM, specs=(*specs,), conda=(*packages,))


def _loosened(spec: str) -> Iterator[str]:
    """From itself to its major version. Within each, a release that is no later comes first."""
    name, _, version = spec.partition("=")
    parts = version.split(".")
    yield spec
    for count in range(len(parts) - 1, 0, -1) if all(map(str.isdecimal, parts)) else ():
        start = ".".join(parts[:count])
        yield from (f"{name} {start}.*,<={version}", f"{name}={start}")


def other_versions(toolchain: Toolchain | None) -> Iterator[tuple[str, str, str]]:
    """Each package that is not as its spec asks, with that version and its own."""
    for name, _, wanted in (each.partition("=") for each in (toolchain.specs if toolchain else ())):
        got = toolchain.version_of(name) if toolchain else None
        if wanted[:1].isdecimal() and got and not f"{got}.".startswith(f"{wanted}."):
            yield name, wanted, got
