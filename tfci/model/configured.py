"""The parts of a Plan that come straight from a project's files."""

from msgspec import Struct

VARIABLE_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
RELEASE_CHANNEL = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"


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
