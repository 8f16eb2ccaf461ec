"""The logs of single tests and actions, masked and kept with the run."""

import re

from tfci.model.record import Log
from tfci.store.logs import tail
from tfci.store.runs import RunFolder
from tfci.util.masking import Secrets

MAX_LOG_MB = 10
LONGEST_REASON = 1000  # for a skip

_BAZELS_PREAMBLE = re.compile(rb"\Aexec \$\{PAGER.*\nExecuting tests from .*\n-+\n")


class KeptLogs:
    def __init__(self, run: RunFolder, secrets: Secrets) -> None:
        self._run = run
        self._secrets = secrets
        self._count = 0

    def keep(self, raw: bytes) -> Log:
        text = self._secrets.stream().feed(raw, last=True)[-(MAX_LOG_MB << 20) :]
        self._count += 1
        name = f"logs/{self._count}.log"
        (self._run.path / "logs").mkdir(exist_ok=True)
        (self._run.path / name).write_bytes(text)
        return Log(file=name, tail=tail(_BAZELS_PREAMBLE.sub(b"", text)))
