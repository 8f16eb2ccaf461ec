"""A job that never used tfci, as a CI service's log and the commit's files tell of it."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import BinaryIO, Literal, Protocol

from msgspec import Struct

from tfci.config import settings
from tfci.config.bash import BASH_OWN
from tfci.config.pass_env import ADDRESSES, CERTIFICATES
from tfci.logs.installed import Installed
from tfci.logs.step_failure import StepFailure, failure_in
from tfci.model.configured import VARIABLE_NAME, Assignment, Service, Step
from tfci.model.downloads import Recording
from tfci.model.git_state import Layout, Ref, Refs
from tfci.model.imported import SERVICE_FOLDER, Imported
from tfci.model.plan import Plan, ProcessFacts, SandboxSpec, Source, Toolchain
from tfci.providers.commit_files import CommitFiles
from tfci.toolchain.specs import PLATFORM, with_the_base
from tfci.util import clock
from tfci.util.errors import UsageError

LONGEST_LINE = 1 << 20  # a longer one counts as several
_ONLY_DOWNLOADS = re.compile(r"(?i)cache|\.npm|\.m2|\.gradle|\.cargo|go/pkg|pkgs_dir|store|^!|^$")
Ending = Literal["passed", "failed"]


class ImportedJob(Struct, frozen=True, kw_only=True):
    plan: Plan  # its toolchain is not solved yet
    started: str | None
    ending: Ending | None
    doubt: str = ""  # why the ending is not known, or why no replay can show it
    failures: dict[str, StepFailure] = {}  # by step
    uncompared: tuple[str, ...] = ()  # steps whose ending the log does not give
    packages: dict[str, str] = {}  # the versions that the log names
    submodules: bool = False
    never_ran: tuple[str, ...] = ()  # steps after the failure, which the log therefore lacks
    architecture: str | None = None


class LoggedJob(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def has_failed(self) -> bool: ...

    @property
    def source(self) -> Source:
        """Its commit may be abbreviated."""

    def imported(self, files: CommitFiles | None, name: str | None) -> ImportedJob:
        """`name` is the user's for the job. Raises UsageError if it cannot be replayed at all."""

    def as_logged(self, lines: Iterator[bytes]) -> Iterator[bytes | None]:
        """A step's output as the service would have logged it. A None starts a command."""


class StepOutput:
    """That of the step which is being read, on disk however long it gets."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.write = file.write

    @classmethod
    def temporary(cls) -> "StepOutput":
        return cls(tempfile.TemporaryFile())

    def start(self, size: int) -> str:
        self._file.seek(0)
        return self._file.read(size).decode(errors="replace")

    def failure(self, exit_code: int | None, started: str | None) -> StepFailure:
        self._file.seek(0)
        return failure_in(self._file, exit_code, started or "")

    def empty_into(self, installed: Installed) -> None:
        self._file.seek(0)
        installed.read(self._file)
        self._file.seek(0)
        self._file.truncate()

    def close(self) -> None:
        self._file.close()


def lines_of(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.readline, LONGEST_LINE), b"")


def text_of(data: bytes) -> str:
    return data.decode(errors="surrogateescape").replace("\0", "")


def refuse_system(system: str) -> UsageError:
    return UsageError(
        f"that job ran on {system}, and tfci replays only jobs from Linux",
        "give the log of the same job on Linux, if there is one.",
    )


def holds_only_downloads(cached: str) -> bool:
    """A job fills such a folder again if it is empty."""
    return _ONLY_DOWNLOADS.search(cached) is not None


def is_folder(path: str) -> bool:
    return re.fullmatch(SERVICE_FOLDER, path) is not None


def can_pass(name: str) -> bool:
    """Proxies and certificates belong to the machine, and tfci's settings to tfci."""
    is_plain = re.fullmatch(rf"(?!TFCI(_|$)){VARIABLE_NAME}", name) is not None
    return is_plain and name not in (*BASH_OWN, *ADDRESSES, *CERTIFICATES)


def shallow_source(source: Source, depth: int, ref: str | None, *, lfs: bool) -> Source:
    """With a depth of 0 the refs are not known, and a replay gets the tags in its history."""
    settings = (("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"),)
    refs = Refs(
        listed=(Ref(ref, source.commit),) if ref and source.commit else (),
        depth=depth,
        settings=(("remote.origin.url", source.remote), *settings) if source.remote else (),
    )
    return Source(
        remote=source.remote,
        branch=source.branch,
        commit=source.commit,
        parents=source.parents,
        refs=refs if depth else None,
        layout=Layout(lfs=lfs),
    )


class Container(Struct, frozen=True):
    image: str | None = None  # None is the one that tfci assembles
    pins: tuple[str, ...] = ()
    options: tuple[str, ...] = ()


def plan_of(
    *,
    job: str,
    imported: Imported,
    source: Source,
    started: str | None,
    container: Container,
    steps: Sequence[Step],
    variables: Mapping[str, str],
    services: Sequence[Service],
    tools: Sequence[str] = (),
    timeout: int | None = None,
) -> Plan:
    # Steps share one network with their services, which the job knows by their names.
    hosts = [*(each.name for each in services), *imported.aliases]
    options = [*container.options, *(f"--add-host={each}:127.0.0.1" for each in hosts)]
    own = {
        settings.DOCKER_ENABLE.name: "1" if container.image else "auto",
        settings.DOCKER_IMAGE.name: container.image or "",
        settings.DOCKER_ARGS.name: " ".join(options),
        settings.TOOLS.name: "bash" * bool(tools),
        settings.RECORD_DOWNLOADS.name: "1",
    }
    own = {name: value for name, value in own.items() if value}
    return Plan(
        job=job,
        envs=(),
        variables=own,
        origins={n: (Assignment(env=None, file="the log", line=None, value=own[n]),) for n in own},
        passed_env=dict(variables),
        date=(started or clock.timestamp())[:10],
        source=source,
        root=".",
        toolchain=Toolchain(platform=PLATFORM, specs=with_the_base(tools), conda=())
        if tools
        else None,
        job_tools=tuple(tools),
        sandbox=SandboxSpec(kind="docker", image=container.image, pins=container.pins),
        steps=tuple(steps),
        artifact_globs=(),
        warnings=(),
        process=ProcessFacts(path=imported.checkout),
        recording=Recording(as_of=started),
        timeout=timeout,
        services=tuple(services),
        imported=imported,
    )
