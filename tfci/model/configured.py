"""The parts of a Plan that come straight from a project's files."""

from tfci.model.frozen import frozen_by_name

VARIABLE_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
RELEASE_CHANNEL = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"


@frozen_by_name
class Assignment:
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


@frozen_by_name
class Step:
    name: str
    run: str
    timeout: int | None = None  # seconds
    secrets: tuple[str, ...] = ()
