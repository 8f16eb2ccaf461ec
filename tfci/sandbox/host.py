"""Running steps directly on this machine."""

import fcntl
import os
import platform
import re
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tfci.model.record import SandboxFacts
from tfci.model.reporter import Reporter
from tfci.sandbox import base
from tfci.sandbox.cgroup import kills_for_memory
from tfci.sandbox.leftovers import take_clean_slot
from tfci.sandbox.process_facts import cpus_for
from tfci.sandbox.processes import end_processes
from tfci.toolchain.install import install
from tfci.util.errors import UsageError
from tfci.util.fingerprint import fingerprint
from tfci.util.folders import Cache

if TYPE_CHECKING:
    from tfci.sandbox.network import Network

_PIPE_CAPACITY = 1 << 20
_TEE_SECONDS = 0.3  # a script's last words can still be in a `tee` of its own


class HostSandbox:
    def __init__(self, request: base.SandboxRequest, reporter: Reporter) -> None:
        self.request = request
        self.overrides: dict[str, str] = {}
        self.carried: dict[str, str] = {}
        self.root = request.root
        self.mounted_folders: tuple[str, ...] = ()
        self.docker_network = base.HOST_NETWORK
        self._steps: list[_HostProcess] = []
        self._kills_before = 0
        self.tools = None
        self._callers_path = {"PATH": os.environ.get("PATH", base.SYSTEM_PATH)}
        self.variables = dict(self._callers_path)
        if request.toolchain:
            _refuse_unfit_host(request.cache)
            self.tools = install(request.toolchain, None, request.channel, request.cache, reporter)
            self.variables = {"PATH": f"{self.tools}/bin:{base.SYSTEM_PATH}"}
        self.extra_tools = None
        if extra := request.extra_tools:
            _refuse_unfit_host(request.cache)
            self.extra_tools = install(extra, None, request.extra_channel, request.cache, reporter)
        family = fingerprint("host", request.root, request.purpose, self.tools)
        self.slot = take_clean_slot(request, family, engine=None)
        declared = request.spec.kind == "host"
        self.facts = SandboxFacts(kind="host", image=request.spec.image if declared else None)

    def start(
        self, command: str, variables: Mapping[str, str], pid_file: Path | None = None
    ) -> base.Process:
        self._kills_before = kills_for_memory()
        process = subprocess.Popen(
            base.step_arguments(self, pid_file),
            env=self._callers_path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=self._pinning(),
        )
        self._steps.append(_HostProcess(process))
        assert process.stdin
        with process.stdin:
            process.stdin.write(base.step_input(command, variables))
        return self._steps[-1]

    def interact(self, command: str, variables: Mapping[str, str]) -> int:
        with base.interactive_arguments(self, command, variables) as words:
            env, pinning = self._callers_path, self._pinning()
            done = subprocess.run(words, env=env, preexec_fn=pinning, check=False)
        return _shell_code(done.returncode)

    def _pinning(self) -> Callable[[], None] | None:
        cpus = cpus_for(self.request.process, None, self.slot.folder.name)
        return partial(os.sched_setaffinity, 0, cpus) if cpus else None

    def network(self) -> "AbstractContextManager[Network]":
        from tfci.sandbox.network import own_network

        return own_network()

    def ran_out_of_memory(self) -> bool:
        # Others share tfci's cgroup, so a kill counts only if the step looks like its victim.
        is_victim = self._steps[-1].exit_code() in (128 + signal.SIGKILL, self.request.server.lost)
        return is_victim and kills_for_memory() > self._kills_before

    def end_processes(self, *, keep_warm: bool) -> None:
        sessions = [step.pid for step in self._steps if not step.lost_its_pid()]
        spare = self.request.server.name if keep_warm else None
        end_processes(self.slot, spare=spare, sessions=sessions)
        for step in self._steps:
            step.close()
        self.slot.finish()


def _shell_code(code: int) -> int:
    return code if code >= 0 else 128 - code  # as a shell and Docker report a signal


def _refuse_unfit_host(cache: Cache) -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise UsageError(
            f"the toolchain is for x86-64 Linux, not {platform.machine()} {platform.system()}",
            "run in Docker, or set TFCI_TOOLS= to use this machine's own tools.",
        )
    if re.search(r"\s", str(cache.folder)):
        raise UsageError(
            f"conda's compilers cannot run from '{cache.folder}', a path with white space",
            "set XDG_CACHE_HOME to a path without any, or run in Docker.",
        )


class _HostProcess:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        self._process = process
        self._pipe = process.stdout
        with suppress(AttributeError, OSError):  # only on Linux, and within the user's quota
            fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, _PIPE_CAPACITY)
        self._drained = False
        self._last_read: float | None = None  # its time, once the process has ended
        self.pid = process.pid

    def read(self, timeout: float) -> bytes | None:
        if self._drained:
            return None
        # Waiting for the pipe's end would also wait for whatever the step left in the background.
        if self._last_read is None and self._process.poll() is not None:
            self._last_read = time.monotonic() + _TEE_SECONDS
        self._drained = self._last_read is not None and time.monotonic() > self._last_read
        if not select.select([self._pipe], [], [], timeout)[0]:
            return b""
        chunk = os.read(self._pipe.fileno(), _PIPE_CAPACITY)
        if not chunk:
            self._drained = self._last_read is not None
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout)
        return chunk

    def send(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    def exit_code(self) -> int:
        return _shell_code(self._process.wait())

    def lost_its_pid(self) -> bool:
        """In a long run, an unrelated process can get the number of a step that has ended."""
        return self._process.poll() is not None and Path("/proc", str(self.pid)).exists()

    def close(self) -> None:
        if self._process.poll() is None:
            self.send(signal.SIGKILL)
            self._process.wait()
        self._pipe.close()
