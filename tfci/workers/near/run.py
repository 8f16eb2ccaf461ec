"""A run on a worker, as this machine's store has it: first as it was sent, and then as it ended."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.masked import masked
from tfci.model.record import Problem, Record
from tfci.run.recipes import repro_line
from tfci.session import Session
from tfci.store.bundle import MAX_UNPACKED_GB
from tfci.store.delivery import deliver
from tfci.store.runs import Run, RunFolder
from tfci.util import codec, files
from tfci.util.errors import InfrastructureError, TfciError, UsageError, WorkerLost, as_tfci_error
from tfci.util.signals import has_been_signalled
from tfci.workers.config import WorkerConfig
from tfci.workers.messages import Cancel, Collect, Ending
from tfci.workers.near.connection import Connection
from tfci.workers.near.result import checked, unpack_result
from tfci.workers.near.task import Follower


class Unfetched(Struct, frozen=True, kw_only=True):
    """What `tfci fetch` needs beside the record."""

    worker: WorkerConfig
    output: str | None
    staged_in: str | None


class RemoteRun(Struct, kw_only=True):
    connection: Connection
    session: Session
    sent: Record
    folder: RunFolder
    output: Path | None
    locks: ExitStack  # which say that a command is still at it
    fetched: Callable[[Run], None]
    before_the_steps: Callable[[Run], None] | None = None
    place: str = ""

    @property
    def name(self) -> str:
        return self.folder.path.name

    def withdraw(self) -> None:
        with self.locks:
            try:
                self.connection.send(Cancel(self.name)).result()
            except TfciError as error:
                self.folder.save(self._without_its_result(error))
                raise InfrastructureError(error.message, self._how_to_fetch) from None
            self.fetched(Run(self.sent, self.folder))
            files.discard(self.folder.path)

    def wait(self, is_stopped: Callable[[], bool]) -> Run:
        follower = Follower(self.connection, self.name, self.session.reporter, self._started)
        error: TfciError | None = None
        with self.locks:
            try:
                if self.before_the_steps:
                    self.before_the_steps(Run(self.sent, self.folder))
                ending = follower.to_the_end(is_stopped)
                if ending.failure and not ending.is_cancelled:
                    error = self.connection.error_of(ending.failure, is_stopped=ending.is_stopped)
                record = self._ended(ending, error)
            except KeyboardInterrupt:
                with suppress(TfciError):
                    self.connection.send(Cancel(self.name))
                record = self._without_its_result(None)
            except (TfciError, OSError) as raised:
                error = raised if isinstance(raised, WorkerLost) else None
                cause = None if follower.is_cancelled else as_tfci_error(raised)
                record = self._without_its_result(cause)
            self.folder.save(record)
        if has_been_signalled() and record.status != "interrupted":  # it ended just before
            raise KeyboardInterrupt
        # A search must not take the rest of its trials for skipped ones.
        if isinstance(error, UsageError) or (isinstance(error, WorkerLost) and record.is_trial):
            raise error
        return Run(record, self.folder)

    def _started(self, document: object) -> None:
        record = self.connection.decoded(Record, document)
        self.session.reporter.run_started(checked(record, self.sent, self._shown_as))

    @property
    def _shown_as(self) -> str:
        return f"the record from worker {self.connection.name}"

    def _ended(self, ending: Ending, error: TfciError | None) -> Record:
        record = self._collected() if ending.has_record else self.sent
        if ending.is_cancelled and (ending.failure or record.status == "running"):
            record = record.ended("interrupted")
        elif error:
            record = self._failed(record, error)
        elif record.status == "running":
            raise self.connection.unreadable("the run has ended without a result")
        elif problem := record.error:
            message = f"on worker {self.connection.name}: {problem.message}"
            record = replace(record, error=replace(problem, message=message))
        if self.output and record.steps[0].started:
            kept = (*record.artifacts, *record.reports)
            paths = {
                self.session.secrets.refill(a.name): self.folder.artifacts / a.name for a in kept
            }
            deliver(
                self.folder, paths, self.output, repro_line(record), self.session.reporter.notice
            )
        self.folder.save(record)
        self.folder.unfetched.unlink()
        self.fetched(Run(record, self.folder))
        return record

    def _collected(self) -> Record:
        request = Collect(self.name, [f"inputs/{each.path}" for each in self.sent.inputs])
        with tempfile.TemporaryDirectory(
            prefix=files.DRAFT_PREFIX, dir=self.folder.path
        ) as scratch:
            with Path(scratch, "bundle").open("wb") as file:

                def write(chunk: bytes) -> None:
                    if file.tell() > (MAX_UNPACKED_GB + 1) << 30:
                        raise self.connection.unreadable(f"it is over {MAX_UNPACKED_GB} GB")
                    file.write(chunk)

                self.connection.send(request, sink=write).result()
            return unpack_result(Path(file.name), self.sent, self.folder, self._shown_as)

    def _failed(self, record: Record, error: TfciError) -> Record:
        problem = masked(Problem(message=error.message, hint=error.hint), self.session.secrets)
        return replace(record.ended("error"), error=problem)

    @property
    def _how_to_fetch(self) -> str:
        return f"`tfci fetch {self.sent.id}` waits for the run there, and gets its result."

    def _without_its_result(self, error: TfciError | None) -> Record:
        """Without an error, the user has stopped it."""
        fetch = self._how_to_fetch
        if error is None:
            self.session.reporter.warning(f"it is not known how the run ended. {fetch}")
            return self.sent.ended("interrupted")
        hint = fetch if isinstance(error, WorkerLost) else f"{error.hint} Afterwards, {fetch}"
        return self._failed(self.sent, InfrastructureError(error.message, hint))


def note_unfetched(folder: RunFolder, unfetched: Unfetched) -> None:
    files.write_atomically(folder.unfetched, codec.to_json(unfetched))
