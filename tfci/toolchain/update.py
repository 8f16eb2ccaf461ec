"""Bringing the lock up to date with what a project's configurations ask for."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache as cached
from typing import Literal

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfci.config.project import LOCK_FILE, Project
from tfci.model.plan import PypiPackage, Toolchain
from tfci.model.reporter import Reporter
from tfci.toolchain import conda, pypi
from tfci.toolchain.lock import by_closeness, read_lock, write_lock
from tfci.toolchain.mixing import by_name
from tfci.toolchain.pins import solve_like
from tfci.toolchain.specs import PLATFORM, PYPI_PREFIX
from tfci.util.errors import UsageError, did_you_mean
from tfci.util.folders import Cache

Upgrade = bool | Collection[str]  # all packages, or those with these names


class PackageChange(Struct, frozen=True):
    name: str
    before: str | None  # None if it is new
    after: str | None


class ToolchainChange(Struct, frozen=True, kw_only=True):
    specs: tuple[str, ...]
    change: Literal["unchanged", "added", "updated", "removed"]
    size: int  # its number of packages
    packages: tuple[PackageChange, ...] = ()  # for a new one, beside the closest that was there


def update_lock(
    project: Project,
    channels: Mapping[tuple[str, ...], str],
    cache: Cache,
    reporter: Reporter,
    *,
    upgrade: Upgrade,
    prune: bool,
) -> list[ToolchainChange]:
    """Adds the toolchains for these specs. Pins move only with `upgrade`, and go with `prune`."""
    before, solver = read_lock(project), cached(lambda channel: conda.Solver(channel, cache))
    names = set() if isinstance(upgrade, bool) else _locked_names(upgrade, before)
    after = {each.specs: each for each in before if each.specs in channels or not prune}
    for specs, channel in channels.items():
        if upgrade is True or specs not in after or names & by_name(after[specs]).keys():
            like = [] if upgrade is True else by_closeness(before, specs)
            with reporter.progress(f"Solving {' '.join(specs)}"), cache.use():
                after[specs] = _solve(specs, like, names, solver(channel), cache)
    if set(after.values()) != set(before):
        write_lock(project, after.values())
    gone = (each for each in before if each.specs not in after)
    return [
        *(_change(each, before) for each in after.values()),
        *(ToolchainChange(specs=t.specs, change="removed", size=len(t.packages)) for t in gone),
    ]


def _locked_names(wanted: Collection[str], toolchains: Sequence[Toolchain]) -> set[str]:
    known, names = {name for each in toolchains for name in by_name(each)}, set()
    for word in wanted:
        wheel = PYPI_PREFIX + canonicalize_name(word.removeprefix(PYPI_PREFIX))
        if (name := next((each for each in (word.lower(), wheel) if each in known), None)) is None:
            raise UsageError(
                f"--upgrade: {LOCK_FILE} has no package '{word}'",
                f"{did_you_mean(word, known)}Give a name, without a version.",
            )
        names.add(name)
    return names


def _solve(
    specs: tuple[str, ...],
    like: Sequence[Toolchain],
    upgraded: Collection[str],
    solver: conda.Solver,
    cache: Cache,
) -> Toolchain:
    wheels = [spec for spec in specs if spec.startswith(PYPI_PREFIX)]
    pinned = [p for each in like for p in each.pypi if PYPI_PREFIX + p.name not in upgraded]
    return Toolchain(
        platform=PLATFORM,
        specs=specs,
        conda=solve_like([spec for spec in specs if spec not in wheels], like, upgraded, solver),
        pypi=tuple(_fitting(spec, pinned) or pypi.resolve(spec, cache) for spec in wheels),
    )


def _fitting(spec: str, pinned: Sequence[PypiPackage]) -> PypiPackage | None:
    try:
        wanted = Requirement(spec.removeprefix(PYPI_PREFIX))
    except InvalidRequirement:
        return None  # pip says what is wrong with it
    same = (p for p in pinned if canonicalize_name(p.name) == canonicalize_name(wanted.name))
    return next((p for p in same if wanted.specifier.contains(p.version, prereleases=True)), None)


def _change(toolchain: Toolchain, before: Sequence[Toolchain]) -> ToolchainChange:
    closest = next(iter(by_closeness(before, toolchain.specs)), None)
    is_new = closest is None or closest.specs != toolchain.specs
    old, new, packages = by_name(closest) if closest else {}, by_name(toolchain), []
    for name in sorted(old.keys() & new.keys() if is_new else old.keys() | new.keys()):
        a, b = old.get(name), new.get(name)
        if not (a and b) or a.version != b.version:
            packages.append(PackageChange(name, *(p.version if p else None for p in (a, b))))
        elif a != b and not is_new:
            builds = (f"{p.version} ({getattr(p, 'build', None) or p.sha256[:12]})" for p in (a, b))
            packages.append(PackageChange(name, *builds))
    return ToolchainChange(
        specs=toolchain.specs,
        change="added" if is_new else "updated" if packages else "unchanged",
        size=len(toolchain.packages),
        packages=tuple(packages),
    )
