"""The signals that stop tfci."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def catch_stop_signals() -> None:
    def interrupt(_number: int, _frame: FrameType | None) -> None:
        # Terminals and CI workers send several. A second must not cut the clean-up short.
        for number in STOP_SIGNALS:
            signal.signal(number, _ignore)
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, interrupt)


def _ignore(_number: int, _frame: FrameType | None) -> None:
    """Unlike SIG_IGN, it is not inherited."""


def has_been_signalled() -> bool:
    return signal.getsignal(signal.SIGINT) is _ignore


@contextmanager
def noting_stop_signals() -> Iterator[list[int]]:
    """During the block they only go into a list."""
    noted: list[int] = []
    caught = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {n: signal.signal(n, lambda number, _: noted.append(number)) for n in caught}
    try:
        yield noted
    finally:
        for number, handler in handlers.items() if not noted else ():
            signal.signal(number, handler)


@contextmanager
def stop_signals_blocked() -> Iterator[None]:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def stop_with_the_parent() -> None:
    """Makes a child from `multiprocessing` get TERM when its parent ends."""
    import multiprocessing
    import threading

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
