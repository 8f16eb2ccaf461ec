"""The memory limit that tfci itself is under, as in a CI container, and the kills for it."""

import re
from collections.abc import Iterator
from pathlib import Path

from tfci.util.files import text_if_any

_MOUNTS = {"memory": Path("/sys/fs/cgroup/memory"), "": Path("/sys/fs/cgroup")}  # v1, then v2


def memory_limit() -> int | None:
    texts = _texts("memory.max", "memory.limit_in_bytes")
    return min((int(text) for text in texts if text.strip().isdecimal()), default=None)


def kills_for_memory() -> int:
    nearest = next(filter(None, _texts("memory.events", "memory.oom_control")), "")
    return sum(map(int, re.findall(r"(?m)^oom_kill (\d+)", nearest)))


def _texts(*names: str) -> Iterator[str]:
    """Of this process's group, and then of each one above it."""
    groups = dict(re.findall(r"(?m)^\d+:(\w*):/(.*)", text_if_any(Path("/proc/self/cgroup"))))
    for controller, mount in _MOUNTS.items():
        if controller in groups:
            own = Path(groups[controller])
            yield from (
                text_if_any(mount / each / n) for each in (own, *own.parents) for n in names
            )
