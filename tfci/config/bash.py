"""Evaluating env files with real bash, under limits."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal

from msgspec import Struct

from tfci.util.errors import InfrastructureError

TRACER = Path(__file__).with_name("trace.bash")
LOADER = Path(__file__).with_name("load.bash")
MAX_OUTPUT_MB = 16

# Bash keeps these for itself: they neither come from the caller nor go to a step.
BASH_OWN = frozenset(
    {"_", "BASH_ENV", "BASHOPTS", "IFS", "OLDPWD", "PWD", "SHELLOPTS", "SHLVL"}
    | {"EUID", "PPID", "UID"}
)

Ending = int | Literal["time", "size"]


class Evaluation(Struct, frozen=True):
    trace: str  # in trace.bash's format
    output: str
    ending: Ending  # bash's exit code, or the limit that stopped it


# Takes the env files, the root, the environment and a timeout.
Evaluator = Callable[[Sequence[Path], Path, Mapping[str, str], int], Evaluation]


def evaluate(
    env_files: Sequence[Path],
    root: Path,
    environment: Mapping[str, str],
    timeout: int,
    meanwhile: Callable[[], object] = lambda: None,
) -> Evaluation:
    # Unnamed files, not pipes: a process that an env leaves behind would hold a pipe open.
    with (
        tempfile.TemporaryDirectory() as scratch,
        tempfile.TemporaryFile() as trace,
        tempfile.TemporaryFile() as output,
    ):
        try:
            bash = subprocess.Popen(
                ["bash", "--norc", TRACER, str(trace.fileno()), scratch, *env_files],
                cwd=root,
                env={name: value for name, value in environment.items() if name not in BASH_OWN},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[trace.fileno()],
                start_new_session=True,
            )
        except FileNotFoundError:
            raise InfrastructureError(
                "bash is not on PATH", "install bash: it evaluates the env files."
            ) from None
        try:
            meanwhile()
            return follow(bash.poll, timeout, trace, output)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(bash.pid, signal.SIGKILL)
            bash.wait()


def follow(
    poll: Callable[[], int | None], timeout: int, trace: IO[bytes], output: IO[bytes]
) -> Evaluation:
    """Waits for the tracer, whose exit code `poll` gives once it has one."""
    ending = _wait(poll, timeout, [trace, output])
    return Evaluation(_read(trace), _read(output), ending)


def _wait(poll: Callable[[], int | None], timeout: int, written: Sequence[IO[bytes]]) -> Ending:
    deadline = time.monotonic() + timeout
    while True:
        exit_code = poll()
        if any(os.fstat(file.fileno()).st_size > MAX_OUTPUT_MB << 20 for file in written):
            return "size"
        if exit_code is not None:
            return exit_code
        if time.monotonic() > deadline:
            return "time"
        time.sleep(0.001)


def _read(file: IO[bytes]) -> str:
    return os.fsdecode(os.pread(file.fileno(), MAX_OUTPUT_MB << 20, 0))
