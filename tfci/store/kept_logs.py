"""The logs of single tests and actions, masked and kept within what a bundle can hold."""

import os
import re
from collections.abc import Callable
from functools import cached_property

from tfci.model.record import Excerpt, Log, Record
from tfci.store.logs import read_ends, tail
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
            is_whole = len(raw) < (MAX_LOG_MB << 20) - (1 << 16)
            excerpt = self.excerpt(os.fsdecode(own), self._secrets.mask(message), is_whole)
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

    def excerpt(self, text: str, message: str = "", is_whole: bool = True) -> Excerpt:
        from tfci.logs.excerpt import find_excerpt  # only a failure needs it

        return find_excerpt(text, self._denoised, message=message, is_whole=is_whole)

    def excerpt_of_step(self, start: int, exit_code: int | None) -> Excerpt:
        """`start` is where its output begins in the run's log."""
        text, is_whole = read_ends(self._run.log, start)
        crash = _CRASHES.get((exit_code or 0) - 128)
        return self.excerpt(text, f"killed by {crash}" if crash else "", is_whole)

    @cached_property
    def _denoised(self) -> Callable[[str], str]:
        from tfci.logs.noise import denoiser

        return denoiser(self._record())
