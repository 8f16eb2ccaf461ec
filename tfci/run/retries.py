"""Opening a run's sandbox, more than once if a download fails in a way that may pass."""

import time

from tfci.model.record import Retry
from tfci.sandbox.base import Sandbox, SandboxRequest
from tfci.sandbox.kinds import open_sandbox
from tfci.store.recorder import Recorder
from tfci.util import clock
from tfci.util.errors import TransientError

PAUSES = (1, 4)  # seconds


def open_with_retries(request: SandboxRequest, run: Recorder) -> Sandbox:
    for pause in PAUSES:
        try:
            return open_sandbox(request, run.reporter)
        except TransientError as error:
            message = run.secrets.mask(error.message)
        run.reporter.notice(f"{message}. Trying again in {pause} s.")
        time.sleep(pause)
        run.extend(retries=[Retry(message=message, started=clock.timestamp())])
        run.save()
    return open_sandbox(request, run.reporter)
