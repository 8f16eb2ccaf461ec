"""The errors that users see, each with its exit code."""

import re
from collections.abc import Iterable

INTERRUPTED = 130


class TfciError(Exception):
    """Says what happened (`message`) and what to do next (`hint`)."""

    exit_code: int

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __reduce__(self) -> tuple[type["TfciError"], tuple[str, str]]:
        """Lets one come back from another process. A subclass's arguments may be others."""
        kind = next(each for each in type(self).__mro__ if "exit_code" in vars(each))
        return kind, (self.message, self.hint)


class UsageError(TfciError):
    """Bad usage, configuration or input."""

    exit_code = 2


class ReleaseError(TfciError):
    """A release is incomplete, or clashes with what is published."""

    exit_code = 1


class ConsentRefused(UsageError):
    """The user did not let a foreign run start."""


class InfrastructureError(TfciError):
    """The engine, a download or the machine failed; nothing is known about the code."""

    exit_code = 125


class TransientError(InfrastructureError):
    """A download failed in a way that may pass by itself."""


class WorkerLost(InfrastructureError):
    """Nothing more can run on a worker, so a command with further runs has to stop."""


def is_transient(complaint: str) -> bool:
    """By the words of an engine, git or a download library. A wrong address or login is not."""
    overload = r"(status( code)?|error):? \(?(5\d\d|429)|too ?many ?requests"
    cut_off = r"time(d )?out|deadline exceeded|connection (reset|closed)"
    cut_off += r"|\bEOF\b(?! while)|decoding response"
    # Go's words depend on the moment at which the other side hangs up.
    cut_off += r"|closed idle connection|transport connection broken|client connection lost"
    cut_off += r"|write: broken pipe"
    return re.search(f"(?i){overload}|{cut_off}", complaint) is not None


def from_os_error(error: OSError) -> InfrastructureError:
    return InfrastructureError(
        f"{error.filename}: {error.strerror}" if error.filename else str(error),
        "check the path's permissions and the free disk space; `tfci clean` frees some.",
    )


def as_tfci_error(error: TfciError | OSError) -> TfciError:
    return error if isinstance(error, TfciError) else from_os_error(error)


def root_cause(error: BaseException) -> str:
    """The operating system's own words, from under a network library's wrapping."""
    innermost = error
    while cause := innermost.__cause__ or innermost.__context__:
        innermost = cause
    return getattr(innermost, "strerror", None) or str(innermost)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The start of a hint, or nothing if no known word is close."""
    import difflib

    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7)
    return f"did you mean '{by_lower_case[close[0]]}'? " if close else ""
