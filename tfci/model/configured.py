"""The parts of a Plan that come straight from a project's files."""

import re
from typing import Literal

from msgspec import Struct

VARIABLE_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
RELEASE_CHANNEL = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
SERVICE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}"
MAX_SERVICES = 20  # in a job
READY_SECONDS = 60

When = Literal["success", "failure", "always"]


def repository_of(image: str) -> str:
    """Its name without a tag or a digest."""
    return re.sub(r"(:[^/@]*)?(@.*)?$", "", image)


class Assignment(Struct, frozen=True, kw_only=True):
    """One change to a variable. `env` and `file` are None for the caller's override."""

    env: str | None
    file: str | None
    line: int | None
    value: str | None  # None after `unset`

    @property
    def place(self) -> str:
        if self.file is None:
            return "the caller's environment"
        return f"{self.file}:{self.line}" if self.line else self.file


class Step(Struct, frozen=True, kw_only=True):
    name: str
    run: str
    timeout: int | None = None  # seconds
    secrets: tuple[str, ...] = ()
    env: dict[str, str] = {}
    working_directory: str = "."  # from the root
    when: When = "success"
    continue_on_error: bool = False
    retries: int = 0
    # Only in an imported job:
    shell: str | None = None  # its command line, with {0} for the script's file
    inherited: dict[str, str] = {}  # what earlier steps had set, unless they now set it themselves


class Service(Struct, frozen=True, kw_only=True):
    """A server that runs beside a job's steps."""

    name: str
    image: str | None = None  # None if it runs in the steps' own sandbox
    run: str = ""
    env: dict[str, str] = {}
    ready: str = ""
    timeout: int = READY_SECONDS  # to get ready
    pins: tuple[str, ...] = ()  # the image's id and digest; if given, they count and its name not
