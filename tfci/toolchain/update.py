"""Bringing the lock up to date with what a project's configurations ask for."""

from collections.abc import Sequence

from msgspec import Struct

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.project import Project
from tfci.model.plan import Toolchain
from tfci.model.reporter import Reporter
from tfci.toolchain import conda, pypi
from tfci.toolchain.lock import closest, read_lock, write_lock
from tfci.toolchain.specs import PLATFORM, PYPI_PREFIX, requested_specs
from tfci.util.folders import Cache


class LockChange(Struct, frozen=True):
    before: list[Toolchain]
    after: list[Toolchain]


def update_lock(
    project: Project,
    needs: Sequence[tuple[Config, Sequence[str]]],
    cache: Cache,
    reporter: Reporter,
    *,
    upgrade: bool,
    prune: bool,
) -> LockChange:
    """Adds what is missing for each configuration and its job's tools.

    Pins move only with `upgrade`, and go only with `prune`.
    """
    before = read_lock(project)
    channels = {
        requested_specs(config, tools): settings.TOOLS_CHANNEL.text(config.values)
        for config, tools in needs
    }
    channels.pop((), None)
    after = {each.specs: each for each in before if each.specs in channels or not prune}
    like = [] if upgrade else list(before)
    for specs, channel in channels.items():
        if upgrade or specs not in after:
            with reporter.progress(f"Solving {' '.join(specs)}"), cache.use():
                after[specs] = _solve(specs, like, channel, cache)
            like.append(after[specs])
    if set(after.values()) != set(before):
        write_lock(project, after.values())
    return LockChange(before, list(after.values()))


def _solve(
    specs: tuple[str, ...], like: Sequence[Toolchain], channel: str, cache: Cache
) -> Toolchain:
    wheels = _wheel_specs(specs)
    others = [spec for spec in specs if spec not in wheels]
    # A toolchain lists its wheels in the order of their specs.
    pinned = {
        spec: package
        for each in like
        for spec, package in zip(_wheel_specs(each.specs), each.pypi, strict=False)
    }
    return Toolchain(
        platform=PLATFORM,
        specs=specs,
        conda=conda.solve(others, closest(like, specs), channel, cache),
        pypi=tuple(pinned.get(spec) or pypi.resolve(spec, cache) for spec in wheels),
    )


def _wheel_specs(specs: Sequence[str]) -> list[str]:
    return [spec for spec in specs if spec.startswith(PYPI_PREFIX)]
