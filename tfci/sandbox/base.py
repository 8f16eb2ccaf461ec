"""The interface that all sandboxes share."""

import os
import pwd
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import Struct

from tfci.model.plan import ProcessFacts, SandboxSpec, Toolchain
from tfci.model.record import SandboxFacts
from tfci.sandbox.process_facts import setup_commands
from tfci.sandbox.slots import Slot
from tfci.util import files
from tfci.util.folders import Cache

if TYPE_CHECKING:  # most runs record no downloads
    from tfci.sandbox.network import Network

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
HOST_NETWORK = "host"


class ImageBuild(Struct, frozen=True):
    arguments: tuple[str, ...]  # of `docker build`
    tag: bool  # whether the image's name is to mean the result
    push: bool


class BuildServer(Struct, frozen=True):
    """A build tool's process that stays in a warm sandbox."""

    name: str  # the start of its command line
    lost: int  # what its client exits with once it has been killed
    unmasked_files: tuple[str, ...]  # globs within the slot, of what must not outlive a run
    folder: str  # within the slot, of its outputs, which it keeps up to date itself


class SandboxRequest(Struct, frozen=True, kw_only=True):
    """What shapes a sandbox on this machine."""

    root: Path
    checkout: Path  # the root, or the repository around it
    read_only: tuple[Path, ...]
    cache: Cache
    toolchain: Toolchain | None
    channel: str
    spec: SandboxSpec  # as planned, with references in place of secrets
    image: str | None
    pull: bool
    build: ImageBuild | None
    docker_args: tuple[str, ...]
    certificates: dict[str, Path]  # by the variable that names each
    purpose: Literal["run", "replay", "foreign"]  # each has slots of its own
    build_cache: Path  # steps can write there
    server: BuildServer
    cold: bool  # nothing that an earlier run left may be in the slot
    fresh: bool  # the same, apart from the server's folder
    process: ProcessFacts | None  # what the steps are to get, as far as they can
    idle_seconds: int
    folders: tuple[str, ...] = ()  # of a CI service's machine, if the job was imported from one
    as_root: bool = False  # in a container
    pipes_shell_input: bool = False  # which an engine in a virtual machine could not read
    extra_tools: Toolchain | None = None  # for a shell alone
    extra_channel: str = ""


class Process(Protocol):
    def read(self, timeout: float) -> bytes | None:
        """The next output: empty if none came in time, None once the process has ended."""

    def send(self, number: signal.Signals) -> None:
        """Signals the process and its group."""

    def exit_code(self) -> int: ...


class Sandbox(Protocol):
    slot: Slot  # whoever opens the sandbox releases it
    request: SandboxRequest
    facts: SandboxFacts
    root: Path  # where steps see the project
    tools: Path | None  # where steps see the toolchain
    extra_tools: Path | None
    variables: dict[str, str]  # PATH, and whatever else differs inside
    overrides: dict[str, str]  # variables that win over a Plan's
    carried: dict[str, str]  # the variables that steps have left for the later ones
    mounted_folders: tuple[str, ...]  # those of the request that steps see at their own paths
    docker_network: str  # the mode with which a container shares the steps' network

    def start(
        self, command: str, variables: Mapping[str, str], pid_file: Path | None = None
    ) -> Process:
        """A process that runs beside the steps needs a `pid_file` of its own."""

    def interact(self, command: str, variables: Mapping[str, str]) -> int:
        """Runs the command on tfci's own standard streams, and returns its exit code."""

    def network(self) -> "AbstractContextManager[Network]": ...

    def ran_out_of_memory(self) -> bool: ...

    def end_processes(self, *, keep_warm: bool) -> None:
        """Ends what the steps left running. Unless kept warm, the build server ends too."""


def script(*names: str) -> str:
    """Some of this package's bash scripts, without their comments, to pass to `bash -c`."""
    texts = ((Path(__file__).parent / name).read_text(encoding="utf-8") for name in names)
    lines = "".join(texts).splitlines()
    return "\n".join(line for line in lines if not line.lstrip().startswith("#"))


def step_arguments(sandbox: Sandbox, pid_file: Path | None = None) -> list[str]:
    slot, setup = sandbox.slot, setup_commands(sandbox.request.process)
    own = [str(pid_file or slot.pid_file), str(sandbox.root), setup, str(slot.process_report)]
    return ["bash", "--norc", "-c", script("step.bash"), "tfci-step", *own]


def step_input(command: str, variables: Mapping[str, str]) -> bytes:
    """What step.bash reads."""
    fields = [*(f"{name}={value}" for name, value in variables.items()), "", command]
    return os.fsencode("".join(f"{field}\0" for field in fields))


@contextmanager
def interactive_arguments(
    sandbox: Sandbox, command: str, variables: Mapping[str, str]
) -> Iterator[list[str]]:
    """Standard input is the user's here, so step.bash reads a file."""
    slot, data = sandbox.slot, step_input(command, variables)
    try:
        with files.replacing(slot.shell_input) as draft:
            if sandbox.request.pipes_shell_input:
                os.mkfifo(draft, 0o600)
            else:
                draft.write_bytes(data)
        if sandbox.request.pipes_shell_input:
            threading.Thread(target=slot.shell_input.write_bytes, args=[data], daemon=True).start()
        yield [*step_arguments(sandbox), str(slot.shell_input)]
    finally:
        files.remove(slot.shell_input)


def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return "tfci"
