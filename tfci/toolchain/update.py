"""Bringing the lock up to date with what a project's configurations ask for."""

from collections.abc import Sequence
from dataclasses import dataclass

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.project import Project
from tfci.model.folders import Cache
from tfci.model.plan import Toolchain
from tfci.model.reporter import Reporter
from tfci.toolchain import conda
from tfci.toolchain.lock import closest, read_lock, write_lock
from tfci.toolchain.specs import requested_specs


@dataclass(frozen=True)
class LockChange:
    before: list[Toolchain]
    after: list[Toolchain]


def update_lock(
    project: Project,
    configs: Sequence[Config],
    cache: Cache,
    reporter: Reporter,
    *,
    upgrade: bool,
    prune: bool,
) -> LockChange:
    """Adds what is missing. Pins move only with `upgrade`, and go only with `prune`."""
    before = read_lock(project)
    channels = {requested_specs(each): settings.TOOLS_CHANNEL.text(each.values) for each in configs}
    channels.pop((), None)
    after = {each.specs: each for each in before if each.specs in channels or not prune}
    like = [] if upgrade else list(before)
    for specs, channel in channels.items():
        if upgrade or specs not in after:
            with reporter.progress(f"Solving {' '.join(specs)}"), cache.use():
                after[specs] = conda.solve(specs, closest(like, specs), channel, cache)
            like.append(after[specs])
    if set(after.values()) != set(before):
        write_lock(project, after.values())
    return LockChange(before, list(after.values()))
