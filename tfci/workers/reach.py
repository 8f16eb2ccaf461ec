"""Reaching a worker for the length of one command."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from tfci.session import Session
from tfci.workers.config import WorkerConfig
from tfci.workers.near.connection import Connection

if TYPE_CHECKING:
    from tfci.workers.near.worker import RemoteWorker


@contextmanager
def reached(
    config: WorkerConfig, session: Session, *, dry_run: bool = False
) -> Iterator["RemoteWorker"]:
    connection = None if dry_run else Connection(config, session)
    try:
        # Only now, so that ssh is at work while this loads.
        from tfci.workers.near.worker import RemoteWorker

        with closing(RemoteWorker(config, connection, session)) as worker:
            yield worker
    finally:
        if connection:
            connection.transport.close()
