"""The logs of single tests and actions, masked and kept within what a bundle can hold."""

import io
import re
from collections.abc import Callable
from functools import cached_property
from typing import BinaryIO

from tfci.model.record import Excerpt, Log, Record
from tfci.store.logs import tail
from tfci.store.runs import RunFolder
from tfci.util.masking import Secrets

MAX_LOG_MB = 10
MAX_LOG_FILES = 1000
MAX_LOGS_MB = 1000  # in all. Past that, only each log's tail is kept
MAX_TAILS_MB = 16  # in the record. Past that, a tail is short
LONGEST_REASON = 1000  # for a skip
_SHORT_TAIL = 200
_MOST_EXAMINED_MB = 50  # in all, for excerpts
_CRASHES = {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}
_SHARED_FILE = "logs/0.log"


class KeptLogs:
    def __init__(self, run: RunFolder, secrets: Secrets, record: Callable[[], Record]) -> None:
        self._run = run
        self._record = record
        self._secrets = secrets
        self._count = self._bytes = self._tail_bytes = 0

    def keep(
        self, raw: bytes, *, preamble: re.Pattern[bytes] | None = None, message: str = ""
    ) -> Log:
        """Its tail and its excerpt leave out the `preamble`. `message` is why it failed."""
        text = self._secrets.stream().feed(raw, last=True)[-(MAX_LOG_MB << 20) :]
        own = preamble.sub(b"", text) if preamble else text
        end, excerpt = tail(own), None
        if self._count < MAX_LOG_FILES and self._bytes < _MOST_EXAMINED_MB << 20:
            # A log that was read from its end has lost up to a line.
            is_cut = len(raw) > (MAX_LOG_MB << 20) - (1 << 16)
            excerpt = self.excerpt(io.BytesIO(own), self._secrets.mask(message), is_cut=is_cut)
        if self._bytes > MAX_LOGS_MB << 20:
            text = f"{end}\n".encode()
        if self._tail_bytes > MAX_TAILS_MB << 20:
            end = end[-_SHORT_TAIL:]
        self._count += 1
        self._bytes += len(text)
        self._tail_bytes += len(end)
        if self._count == 1:
            (self._run.path / "logs").mkdir(exist_ok=True)
        name = f"logs/{self._count}.log" if self._count <= MAX_LOG_FILES else _SHARED_FILE
        with (self._run.path / name).open("ab") as file:
            file.write(text)
        return Log(file=name, tail=end, excerpt=excerpt)

    def excerpt(self, output: BinaryIO, message: str, *, is_cut: bool = False) -> Excerpt:
        from tfci.logs.excerpt import find_excerpt  # only a failure needs these
        from tfci.logs.long_logs import read_for_errors

        text, extent = read_for_errors(output)
        return find_excerpt(
            text, self._denoised, message=message, extent="part" if is_cut else extent
        )

    def excerpt_of_step(self, start: int, exit_code: int | None) -> Excerpt:
        """`start` is where its output begins in the run's log."""
        crash = _CRASHES.get((exit_code or 0) - 128)
        with self._run.log.open("rb") as log:
            log.seek(start)
            return self.excerpt(log, f"(it ended as after {crash})" if crash else "")

    @cached_property
    def _denoised(self) -> Callable[[str], str]:
        from tfci.logs.noise import denoiser

        return denoiser(self._record())
