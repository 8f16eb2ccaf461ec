"""The process that leads to a worker: the user's own ssh, or else a bash on this machine."""

import os
import re
import select
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tfci.config.pass_env import ADDRESSES, CERTIFICATES
from tfci.session import Session
from tfci.util import codec
from tfci.util.errors import InfrastructureError, WorkerLost
from tfci.util.plain_text import without_controls
from tfci.util.secrets import is_secret, secrets_within
from tfci.workers.config import WorkerConfig, workers_file
from tfci.workers.frames import CHUNK
from tfci.workers.messages import GREETING
from tfci.workers.version import PACKAGE, own_command, own_version

SILENCE_SECONDS = 60
_INSTALL_SECONDS = 900
_PATIENCE_SECONDS = 2  # then the user sees what ssh has said, which may be a request
_CONNECTED, _INSTALL = b"tfci-connected", b"tfci-install "
# Ctrl-C reaches ssh too, which has to stay so that the run can be ended.
_IGNORING_SIGNALS = ("bash", "--norc", "-c", 'trap "" INT TERM HUP; exec "$@"', "tfci")
# Slurm writes a job's variables into a file, so a worker on this machine gets only these.
_OF_THE_MACHINE = re.compile(
    r"HOME|USER|LOGNAME|PATH|LANG|LC_\w+|TERM|TMPDIR|XDG_\w+|LD_LIBRARY_PATH|PYTHONPATH"
    r"|SLURM_(?!JWT)\w+|SBATCH_\w+|CUDA_VISIBLE_DEVICES|DOCKER_(HOST|CONTEXT|CONFIG)|PIP_\w+|"
    + "|".join((*ADDRESSES, *CERTIFICATES))
)


class Transport:
    def __init__(self, config: WorkerConfig, session: Session) -> None:
        """It only starts, so that the worker gets ready while this side plans."""
        self._config, self._session = config, session
        if config.ssh and shutil.which("ssh") is None:
            raise InfrastructureError("ssh is not on PATH", "install OpenSSH's client.")
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [*_IGNORING_SIGNALS, *self._command_line("-T", "bash", "--norc", "-s")],
            cwd=None if config.ssh else "/",
            env=self._environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        assert self._process.stdin and self._process.stdout
        self.pipe, self._output = self._process.stdin, self._process.stdout.fileno()
        self._unread = b""
        own = "" if config.ssh else shlex.join(own_command())
        installer = (PACKAGE / "workers/far/installer.py").read_text(encoding="utf-8")
        values = {"version": own_version(), "command": config.command or own}
        given = (f"{n}={shlex.quote(v)}\n" for n, v in (values | {"installer": installer}).items())
        with suppress(BrokenPipeError):  # `greet` says why
            self.pipe.write(os.fsencode("".join(given)))
            self.pipe.write(Path(__file__).with_name("launch.bash").read_bytes())
            self.pipe.flush()

    def _command_line(self, terminal: str, *words: str) -> list[str]:
        if not self._config.ssh:
            return list(words)
        # Steps have no use for the user's keys or display.
        options = [terminal, "-a", "-x", "-e", "none", "-o", "RemoteCommand=none"]
        return ["ssh", *options, *self._config.ssh, shlex.join(words)]

    def _environment(self) -> dict[str, str]:
        if self._config.ssh:
            return dict(os.environ)
        return {
            name: value
            for name, value in os.environ.items()
            if _OF_THE_MACHINE.fullmatch(name) and not is_secret(name, value)
            if not any(secrets_within(value))
        }

    def attach(self, script: str) -> None:
        """Runs a script there, on this process's own standard streams."""
        words = self._command_line("-t" if os.isatty(0) else "-T", "bash", "--norc", script)
        subprocess.run(words, env=self._environment(), check=False)

    def greet(self) -> None:
        name = self._config.name
        if self._line_with((_CONNECTED,), None)[0] is None:
            trial = shlex.join(["ssh", *self._config.ssh, "bash", "--version"])
            raise WorkerLost(
                f"cannot reach worker {name}{self.last_words()}", f"check that `{trial}` works."
            )
        line, other = self._line_with((GREETING, _INSTALL), SILENCE_SECONDS)
        if line and line.startswith(_INSTALL):
            self._install(line.removeprefix(_INSTALL))
            line, other = self._line_with((GREETING,), _INSTALL_SECONDS)
        found = line and without_controls(os.fsdecode(line.removeprefix(GREETING)))
        if found == own_version():
            return
        hint = "check its Python and its free disk space, and run this again."
        if self._config.command:
            hint = (
                "install the same version of tfci there, or remove `command` from "
                f"{workers_file()}, and tfci installs itself."
            )
        elif found:
            hint = "its copy has been changed. Remove tfci/installed from its cache folder."
        if found:
            raise WorkerLost(f"worker {name} has tfci {found}, and this is {own_version()}", hint)
        what = f"tfci version {own_version()} did not start on worker {name}"
        raise WorkerLost(what + self.last_words(other), hint)

    def _install(self, facts: bytes) -> None:
        from tfci.workers.near.install import Target, send_tfci

        title = f"Installing tfci on {self._config.name}"
        # What went wrong there shows when no greeting comes.
        with self._session.reporter.progress(title), suppress(BrokenPipeError, ValueError):
            send_tfci(codec.decode(Target, codec.parse(facts)), self.pipe)

    def _line_with(
        self, starts: tuple[bytes, ...], seconds: int | None
    ) -> tuple[bytes | None, bytes]:
        """Also gives what came before, since a login's scripts may print anything."""
        other, deadline, shown = b"", seconds and time.monotonic() + seconds, 0
        while len(other) + len(self._unread) < CHUNK:
            line, newline, rest = self._unread.partition(b"\n")
            if newline:
                self._unread = rest
                if line.startswith(starts):
                    return line, other
                other += line + newline
            elif select.select([self._output], [], [], _PATIENCE_SECONDS)[0]:
                if not (more := os.read(self._output, 1 << 16)):
                    break
                self._unread += more
            elif deadline is None:
                for each in (said := self._said())[shown:]:
                    self._session.reporter.aside(f"ssh | {each}")
                shown = len(said)
            elif time.monotonic() > deadline:
                break
        return None, other + self._unread

    def read(self) -> bytes:
        """Raises ConnectionError, also if the worker has fallen silent."""
        data, self._unread = self._unread, b""
        if not data and not select.select([self._output], [], [], SILENCE_SECONDS)[0]:
            raise ConnectionError(f"it has not answered for {SILENCE_SECONDS} s")
        if not (data := data or os.read(self._output, CHUNK)):
            raise ConnectionError
        return data

    def _said(self) -> list[str]:
        descriptor = self._errors.fileno()
        start = max(os.fstat(descriptor).st_size - (1 << 16), 0)
        return os.fsdecode(os.pread(descriptor, 1 << 16, start)).splitlines()

    def last_words(self, printed: bytes = b"") -> str:
        """To end a message with."""
        self.close()
        lines = [*os.fsdecode(printed).splitlines(), *self._said()]
        quoted = [f"\n  | {each[:500]}" for each in lines if each.strip()][-10:]
        return ":" + "".join(quoted) if quoted else ""

    def close(self) -> None:
        """A run that is under way there goes on."""
        # Not through `pipe`, which waits for a thread that is stuck in writing.
        with open(os.devnull, "wb") as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), self.pipe.fileno(), inheritable=False)
        self._process.terminate()  # ssh ignores it, unless it has to restore a password's prompt
        try:
            self._process.wait(_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
