"""Spreading work on many runs over the processors."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from msgspec import Struct

from tfci.model.reporter import Reporter
from tfci.util.errors import InfrastructureError
from tfci.util.signals import STOP_SIGNALS, stop_signals_blocked, stop_with_the_parent

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

BATCH = 50  # fewer are done sooner than a process starts
_MOST_PROCESSES = 8


class Workers(Struct):
    reporter: Reporter
    pool: ProcessPoolExecutor | None = None

    def each(
        self, doing: str, work: Callable[[Sequence[Item]], list[Outcome]], items: Sequence[Item]
    ) -> Iterator[Outcome]:
        """`work` gives one outcome for each item of a batch."""
        if len(items) <= BATCH:
            yield from work(items) if items else ()
            return
        count = min(os.cpu_count() or 1, _MOST_PROCESSES)
        context = multiprocessing.get_context("spawn")
        self.pool = self.pool or ProcessPoolExecutor(count, context, _start)
        batches = [items[start : start + BATCH] for start in range(0, len(items), BATCH)]
        with self.reporter.progress(f"{doing} {len(items)} runs", len(batches)) as advance:
            with stop_signals_blocked():
                finished = self.pool.map(work, batches)
            for done, outcomes in enumerate(finished, start=1):
                yield from outcomes
                advance(done)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback from each on Ctrl-C
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    stop_with_the_parent()


@contextmanager
def workers(reporter: Reporter) -> Iterator[Workers]:
    made = Workers(reporter)
    try:
        yield made
    except BrokenProcessPool:
        raise InfrastructureError(
            "a process that reads the records was killed", "check the free memory, and try again."
        ) from None
    finally:
        if made.pool:
            made.pool.shutdown(cancel_futures=True)
