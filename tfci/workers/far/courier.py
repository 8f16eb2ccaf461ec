"""Secrets for a task that starts later or on another node.

Slurm keeps a job's script and variables in files. So the secrets wait in a process's memory, and
go through srun into a named pipe.
"""

import os
import select
import socket
import subprocess
import time
from pathlib import Path

from tfci.util import codec, files
from tfci.util.errors import InfrastructureError
from tfci.workers.far import slurm
from tfci.workers.far.processes import detach
from tfci.workers.far.tasks import Task
from tfci.workers.frames import as_json
from tfci.workers.messages import Handover

_WAIT_SECONDS = 120
_QUICKEST_SECONDS, _SLOWEST_SECONDS = 0.02, 2


def _pipe(task: Task) -> Path:
    return task.folder / "secrets"


def _request(task: Task) -> Path:
    """It has the name of the node that asks."""
    return task.folder / "asks-for-secrets"


def announce(task: Task) -> None:
    os.mkfifo(_pipe(task), 0o600)


def send_courier(task: Task, secrets: Handover, job: str | None) -> None:
    detach(lambda: _deliver(task, secrets, job), task.errors)


def _deliver(task: Task, secrets: Handover, job: str | None) -> int:
    start, queue = time.monotonic(), slurm.Queue()
    queue.expect_change()
    while not (node := files.text_if_any(_request(task))):
        waited = time.monotonic() - start
        is_alive = not queue.state(job).has_ended if job else waited < _WAIT_SECONDS
        if not is_alive or not task.wanted.exists():
            return 1
        time.sleep(min(max(waited / 20, _QUICKEST_SECONDS), _SLOWEST_SECONDS))
    write = [*(slurm.within(job, node) if job else ()), "sh", "-c", 'cat >"$0"', str(_pipe(task))]
    done = subprocess.run(write, input=as_json(secrets), timeout=_WAIT_SECONDS, check=False)
    return done.returncode


def receive(task: Task) -> Handover:
    if not _pipe(task).exists():
        return Handover()
    descriptor, data = os.open(_pipe(task), os.O_RDONLY | os.O_NONBLOCK), b""
    try:
        node = os.environ.get("SLURMD_NODENAME") or socket.gethostname()
        files.write_atomically(_request(task), node)
        while select.select([descriptor], [], [], _WAIT_SECONDS)[0]:
            if not (more := os.read(descriptor, 1 << 16)):
                break
            data += more
        return codec.decode(Handover, codec.parse(data))
    except ValueError:
        raise InfrastructureError(
            f"the run's secrets did not arrive within {_WAIT_SECONDS} s",
            "check that `srun --jobid=JOB --overlap true` works there, and that the login node "
            "lets a process outlive its ssh session.",
        ) from None
    finally:
        os.close(descriptor)
