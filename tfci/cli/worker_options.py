"""--on, and telling the user of a worker that would do."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec import Struct

from tfci.cli.console import Console
from tfci.cli.options import BaseOptions, option
from tfci.session import Session
from tfci.util.errors import UsageError

if TYPE_CHECKING:  # most commands use no worker
    from tfci.replay.fit import MissingResource
    from tfci.workers.near.worker import RemoteWorker

WORKER = "a name in workers.yaml, or ssh://HOST"


class WorkerOption(BaseOptions):
    on: str | None = option("WORKER", f"do it on another machine: {WORKER}")

    @contextmanager
    def worker(self, session: Session, *, dry_run: bool = False) -> Iterator["RemoteWorker | None"]:
        if self.on is None:
            yield None
            return
        from tfci.workers.config import find_worker
        from tfci.workers.reach import reached

        with reached(find_worker(self.on), session, dry_run=dry_run) as worker:
            yield worker

    @contextmanager
    def placed(
        self, session: Session, *, dry_run: bool = False, may_ask: bool = True
    ) -> Iterator[Session]:
        """The Session whose Plans run where the user wants them.

        If the command `may_ask` the user, ssh has first finished with its own questions.
        """
        with self.worker(session, dry_run=dry_run) as worker:
            if worker:
                from tfci.run.worker import on_worker

                session = on_worker(session, worker)
                if may_ask and not dry_run:
                    worker.connection.open()
            yield session

    @property
    def again(self) -> list[str]:
        return [] if self.on is None else ["--on", self.on]


class Suggestion(Struct, frozen=True):
    worker: str
    command: str
    is_known: bool  # False if it has not been used yet


def suggest_workers(
    lacks: Iterable["MissingResource"], options: WorkerOption, session: Session, console: Console
) -> list[Suggestion]:
    if options.on or not (devices := sorted({each.device for each in lacks if each.device})):
        return []
    from tfci.workers.known import workers_with

    try:
        found = dict(workers_with(devices, session.cache))
    except UsageError as error:
        console.warning(f"{error.message}: {error.hint}")
        return []
    names = [name for name, is_known in found.items() if is_known] or [*found]
    commands = (console.mask(shlex.join(["tfci", *sys.argv[1:], "--on", n])) for n in names)
    suggestions = [Suggestion(n, c, found[n]) for n, c in zip(names, commands, strict=True)]
    for each in suggestions:
        has = "has" if each.is_known else "has not been asked yet, and may have"
        console.notice(f"worker {each.worker} {has} {' and '.join(devices)}: `{each.command}`")
    return suggestions
