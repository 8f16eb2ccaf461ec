"""The logs of single tests and actions, masked and kept within what a bundle can hold."""

import re

from tfci.model.record import Log
from tfci.store.logs import tail
from tfci.store.runs import RunFolder
from tfci.util.masking import Secrets

MAX_LOG_MB = 10
MAX_LOG_FILES = 1000
MAX_LOGS_MB = 1000  # in all. Past that, only each log's tail is kept
MAX_TAILS_MB = 16  # in the record. Past that, a tail is short
LONGEST_REASON = 1000  # for a skip
_SHORT_TAIL = 200
_SHARED_FILE = "logs/0.log"


class KeptLogs:
    def __init__(self, run: RunFolder, secrets: Secrets) -> None:
        self._run = run
        self._secrets = secrets
        self._count = self._bytes = self._tail_bytes = 0

    def keep(self, raw: bytes, preamble: re.Pattern[bytes] | None = None) -> Log:
        """The tail leaves out the `preamble`."""
        text = self._secrets.stream().feed(raw, last=True)[-(MAX_LOG_MB << 20) :]
        end = tail(preamble.sub(b"", text) if preamble else text)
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
        return Log(file=name, tail=end)
