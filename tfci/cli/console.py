"""Writing to the user: styled on a terminal, plain lines in a pipe."""

import errno
import os
import stat
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from tfci.util.codec import to_json
from tfci.util.masking import Secrets
from tfci.util.plain_text import json_without_commands, without_commands, without_controls

if TYPE_CHECKING:
    import rich.console

# A piece of a line, with a rich style or without. Text is never read as markup.
Span = str | tuple[str, str]

_STYLES = {"passed": "green", "flaky": "yellow", "interrupted": "yellow", "running": "cyan"}
_STYLES |= {"skipped": "dim", "waiting": "dim"}


def status_span(word: str) -> Span:
    return word.replace("_", " "), f"bold {_STYLES.get(word, 'red')}"


def text_of(span: Span) -> str:
    return span if isinstance(span, str) else span[0]


def harmless(span: Span) -> tuple[str, str]:
    return without_controls(text_of(span)), "" if isinstance(span, str) else span[1]


def _on_one_line(span: Span) -> Span:
    text = text_of(span).replace("\n", " ")
    return text if isinstance(span, str) else (text, span[1])


class Stream:
    """Standard output or error. If its reader goes away, the run goes on without it."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        os.set_blocking(file.fileno(), True)  # some CI workers hand over pipes that are not
        self.is_file = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        self.is_log = not file.isatty()  # as a CI service keeps it, perhaps without its end
        self.is_terminal = not self.is_log and os.environ.get("TERM") != "dumb"

    @cached_property
    def rich(self) -> "rich.console.Console":
        import rich.console

        return rich.console.Console(file=self, force_terminal=True, highlight=False)  # type: ignore[arg-type]

    @property
    def encoding(self) -> str:
        return self._file.encoding

    def write(self, text: str) -> None:
        self.write_bytes(text.encode(self.encoding, errors="backslashreplace"))

    def write_bytes(self, data: bytes) -> None:
        try:
            self._file.buffer.write(data)
            self._file.buffer.flush()
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EIO):
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._file.fileno())

    def flush(self) -> None:
        """For rich. Every write is flushed already."""

    def line(self, *spans: Span) -> None:
        pieces = [harmless(span) for span in spans]
        if self.is_terminal:
            from rich.text import Text

            self.rich.print(Text.assemble(*pieces), soft_wrap=True)
        else:
            self.write(without_commands("".join(text for text, _ in pieces)) + "\n")

    def table(self, rows: Sequence[Sequence[Span]], indent: str = "") -> None:
        widths = [max(len(text_of(cell)) for cell in column) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = [_on_one_line(cell) for cell in row]
            while len(cells) > 1 and not text_of(cells[-1]):
                cells.pop()
            spans: list[Span] = [indent]
            for cell, width in zip(cells, widths, strict=False):
                spans += [cell, " " * (width - len(text_of(cell)) + 2)]
            self.line(*spans[:-1])


class Console:
    def __init__(self, secrets: Secrets, *, json_mode: bool) -> None:
        self.mask = secrets.mask
        self._stdout = Stream(sys.stdout)
        self.json_mode = json_mode
        self.err = Stream(sys.stderr)
        # With --json, standard output is the one document.
        self.out = self.err if json_mode else self._stdout

    def json(self, document: object) -> None:
        if self.json_mode:
            self._stdout.write(json_without_commands(to_json(document)))

    def aside(self, text: str) -> None:
        self.err.line((self.mask(text), "dim"))

    def notice(self, text: str) -> None:
        self.err.line(("notice: ", "bold cyan"), self.mask(text))

    def warning(self, text: str) -> None:
        self.err.line(("warning: ", "bold yellow"), self.mask(text))

    def problem(self, message: str, hint: str) -> None:
        self.err.line(("error: ", "bold red"), self.mask(message))
        self.err.line(("hint: ", "bold cyan"), self.mask(hint))

    def error(self, message: str, hint: str) -> None:
        """For an error in place of a result."""
        self.problem(message, hint)
        self.json(self.error_document(message, hint))

    def error_document(self, message: str, hint: str) -> dict[str, object]:
        return {"error": {"message": self.mask(message), "hint": self.mask(hint)}}
