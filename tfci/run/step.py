"""Following one step to its end: its output, its time limit, and stopping it."""

import signal
import time
from collections.abc import Callable

from tfci.sandbox.base import Process

# How long each signal gets before the next. The last keeps it from running beside later steps.
_GRACE_SECONDS = {signal.SIGINT: 4, signal.SIGTERM: 3, signal.SIGKILL: 1}
_TICK_SECONDS = 0.05


def follow(process: Process, seconds: float, on_tick: Callable[[bytes], None]) -> int | None:
    """Returns the exit code, or None if time ran out. `on_tick` gets each piece of output."""
    try:
        if _ends_within(process, seconds, on_tick):
            return process.exit_code()
    except KeyboardInterrupt:
        _stop(process, on_tick)
        raise
    _stop(process, on_tick)
    return None


def _stop(process: Process, on_tick: Callable[[bytes], None]) -> None:
    for number, grace in _GRACE_SECONDS.items():
        process.send(number)
        if _ends_within(process, grace, on_tick):
            return


def _ends_within(process: Process, seconds: float, on_tick: Callable[[bytes], None]) -> bool:
    deadline = time.monotonic() + seconds
    while (chunk := process.read(_TICK_SECONDS)) is not None:
        on_tick(chunk)
        if time.monotonic() > deadline:
            return False
    return True
