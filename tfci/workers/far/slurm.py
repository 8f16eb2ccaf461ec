"""Slurm's commands."""

import os
import re
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from tfci.util.errors import InfrastructureError

_ENDED = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "SPECIAL_EXIT", "TIMEOUT", "FORGOTTEN"),
)
# The first would hide jobs, and the others are of a job that the caller is in.
_NOT_PASSED = re.compile(r"S(QUEUE|CANCEL)_\w+|SLURM_(JOB|STEP)_GPUS|CUDA_VISIBLE_DEVICES")
_QUICKEST_SECONDS, _SLOWEST_SECONDS = 0.5, 10


class JobState(Struct, frozen=True):
    word: str
    reason: str = ""

    @property
    def has_ended(self) -> bool:
        return self.word in _ENDED


def submit(options: Sequence[str], script: Path, title: str, after: Sequence[str]) -> str:
    """Returns the job's number. A second start would find the first one's files."""
    own = ["--parsable", "--no-requeue", f"--chdir={script.parent}", "--output=errors"]
    own += ["--error=errors"]
    if after:
        own += [f"--dependency=afterok:{':'.join(after)}", "--kill-on-invalid-dep=yes"]
    printed = _call("sbatch", f"--job-name={title}", *options, *own, str(script))
    if not (numbers := re.findall(r"(?m)^(\d+)(?:;.*)?$", printed)):
        raise InfrastructureError(f"sbatch named no job: {printed}", "check the worker's `slurm`.")
    return str(numbers[-1])


def cancel(job: str) -> None:
    _call("scancel", "--quiet", job)


def within(job: str, node: str | None = None) -> list[str]:
    """Starts a command in a job that is running."""
    where = [f"--nodelist={node}"] if node else []
    return ["srun", f"--jobid={job}", "--overlap", "--nodes=1", "--ntasks=1", "--quiet", *where]


def states() -> dict[str, JobState]:
    options = ("--noheader", "--all", "--states=all", f"--user={os.getuid()}", "--format=%i|%T|%r")
    rows = re.findall(r"(?m)^(\d+)\|(\w+)\|(.*)", _call("squeue", *options))
    return {job: JobState(word, reason) for job, word, reason in rows}


class Queue:
    """The user's jobs. The longer nothing changes, the less often the controller is asked."""

    def __init__(self) -> None:
        self._states: dict[str, JobState] | None = None
        self._changed = self._due = 0.0

    def expect_change(self) -> None:
        self._states, self._changed = None, time.monotonic()
        self._due = self._changed + _QUICKEST_SECONDS

    def state(self, job: str, *, is_urgent: bool = False) -> JobState:
        now = time.monotonic()
        if is_urgent:
            self._changed, self._due = now, min(self._due, now + _QUICKEST_SECONDS)
        if now >= self._due:
            try:
                self._states = states()
            except InfrastructureError:  # a job goes on while the controller is away
                self._states = None
            pause = min(max((now - self._changed) / 10, _QUICKEST_SECONDS), _SLOWEST_SECONDS)
            self._due = time.monotonic() + pause
        if self._states is None:
            return JobState("UNKNOWN")
        return self._states.get(job, JobState("FORGOTTEN"))


def _call(program: str, *arguments: str) -> str:
    env = {name: value for name, value in os.environ.items() if not _NOT_PASSED.fullmatch(name)}
    try:
        done = subprocess.run(
            [program, *arguments],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise InfrastructureError(
            f"{program} is not on the PATH that ssh gives",
            "add Slurm's folder to PATH at the top of the worker's ~/.bashrc.",
        ) from None
    if done.returncode:
        raise InfrastructureError(
            f"{program} failed: {' '.join(os.fsdecode(done.stderr).split())}",
            "check the worker's `slurm` options against `sinfo`.",
        )
    return os.fsdecode(done.stdout)
