"""Running upstream's upload programs for a step: on the host, with the caller's credentials."""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tfci.integrations.base import StepWatcher
from tfci.util import files
from tfci.util.errors import UsageError

_STAND_IN = Path(__file__).with_name("relay.sh")


def find_programs(names: Sequence[str], caller: Mapping[str, str]) -> dict[str, str]:
    paths = {name: shutil.which(name, path=caller.get("PATH")) for name in names}
    if missing := [name for name, path in paths.items() if path is None]:
        raise UsageError(
            f"this job's scripts will call {' and '.join(missing)} on the host, "
            "but PATH has no such program",
            "install that and log in, or end TFCI with no_upload to build without uploading.",
        )
    return {name: str(Path(path).absolute()) for name, path in paths.items() if path}


def refuse_programs(names: Sequence[str], shims: Path) -> None:
    """Not every call of theirs is behind a switch that a replay can turn off."""
    for name in names:
        (shims / name).write_text(
            f"#!/bin/sh\necho 'tfci: a replay calls no {name}.' >&2\nexit 1\n"
        )
        (shims / name).chmod(0o755)


class Relay(StepWatcher):
    def __post_init__(self) -> None:
        programs = self._programs = find_programs(
            self.recorder.record.host_programs, self.session.caller
        )
        shims = self._shims = self.sandbox.slot.shims
        self._calls = shims.parent / "relay"
        self._running: dict[Path, subprocess.Popen[bytes]] = {}
        self._calls.mkdir()
        for name in programs:
            shutil.copyfile(_STAND_IN, shims / name)
            (shims / name).chmod(0o755)

    def tick(self, step: str) -> None:
        for ready in self._calls.glob("*.ready") if self._programs else ():
            ready.unlink()
            self._running[ready] = self._start(ready)
        for call, process in list(self._running.items()):
            if (code := process.poll()) is not None:
                del self._running[call]
                status = code if code >= 0 else 128 - code
                files.write_atomically(call.with_suffix(".status"), f"{status}\n")

    def _start(self, call: Path) -> "subprocess.Popen[bytes]":
        words = os.fsdecode(call.with_suffix(".words").read_bytes()).split("\0")[:-1]
        if len(words) < 2 or words[0] not in self._programs:
            raise UsageError(
                "a step asked to run an unknown program on the host",
                f"only {', '.join(self._programs)} can run there.",
            )
        name, folder, *arguments = words
        with call.with_suffix(".out").open("xb") as out, call.with_suffix(".err").open("xb") as err:
            return subprocess.Popen(
                [self._programs[name], *arguments],
                cwd=folder,
                env=self.session.caller,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    def close(self) -> None:
        for process in self._running.values():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        for name in self._programs:
            (self._shims / name).unlink(missing_ok=True)  # a shell would wait for ever
