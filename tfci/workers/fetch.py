"""`tfci fetch`: the results that are still on workers, as after a lost connection."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from tfci.jobs.run import staged
from tfci.jobs.staging import Staging
from tfci.session import Session
from tfci.store.place import Place
from tfci.store.records import read_record
from tfci.store.runs import Run, RunFolder
from tfci.util import codec, files
from tfci.util.errors import UsageError
from tfci.util.signals import has_been_signalled
from tfci.workers.config import WorkerConfig
from tfci.workers.near.run import Unfetched
from tfci.workers.near.worker import RemoteWorker
from tfci.workers.reach import reached


def fetch_runs(session: Session, wanted: Sequence[str]) -> Iterator[Run]:
    """Without `wanted`, all that are unfetched, oldest first."""
    session.store.hold()
    folders = [_named(session, each) for each in wanted]
    folders = folders or [each for each in session.store.runs() if each.unfetched.exists()][::-1]
    workers: dict[WorkerConfig, RemoteWorker] = {}
    with ExitStack() as connections:
        for folder in folders:
            marker = session.store.running / folder.path.name
            if (lock := files.try_lock(marker)) is None:
                raise UsageError(
                    f"another tfci is still waiting for run {folder.id}", "let that one finish."
                )
            with lock:
                run = Run(read_record(folder.record_file), folder)
                if folder.unfetched.exists():
                    pending = _read(folder)
                    if pending.worker not in workers:
                        workers[pending.worker] = connections.enter_context(
                            reached(pending.worker, session)
                        )
                    run = _fetch(run, pending, workers[pending.worker], session)
                marker.unlink()
            yield run
            if has_been_signalled():
                return


def _named(session: Session, wanted: str) -> RunFolder:
    if folder := session.store.find(wanted):
        return folder
    raise UsageError(f"no run '{wanted}' in this checkout", "`tfci runs` lists them.")


def _read(folder: RunFolder) -> Unfetched:
    try:
        return codec.decode(Unfetched, codec.parse(folder.unfetched.read_bytes()))
    except ValueError as problem:
        raise UsageError(f"cannot read {folder.unfetched}: {problem}", "run it again.") from None


def _fetch(run: Run, pending: Unfetched, worker: RemoteWorker, session: Session) -> Run:
    sent = replace(run, record=replace(run.record, status="running", error=None))
    output = Path(pending.output) if pending.output else None
    run = worker.run_of(sent, session, output).wait(lambda: False)
    if pending.staged_in is None:
        return run
    staging = Staging(Place(pending.staged_in), run.record.source.commit, session.cache, None)
    return staged(run, staging, session)
