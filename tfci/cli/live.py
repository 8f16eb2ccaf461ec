"""Showing work while it goes on: the Reporter of the command line."""

import codecs
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tfci.cli.console import Console
from tfci.util.plain_text import PlainStream, without_controls

if TYPE_CHECKING:  # every command has a Reporter, and many run nothing
    from tfci.model.configured import Step
    from tfci.model.plan import SandboxSpec
    from tfci.model.record import Record

# A line that grows past this is printed without waiting for its end.
_LONGEST_PENDING_LINE = 4096


class LiveReporter:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._out = console.out
        self._is_foreign = False

    def aside(self, text: str) -> None:
        self._console.aside(text)

    def notice(self, text: str) -> None:
        self._console.notice(text)

    def warning(self, text: str) -> None:
        self._console.warning(text)

    def run_started(self, record: "Record") -> None:
        self._is_foreign = record.is_from_elsewhere
        from tfci.cli.views.runs import print_start

        print_start(self._out, record)

    def shell_started(self, step: "Step", sandbox: "SandboxSpec", *, in_clone: bool) -> None:
        from tfci.sandbox.kinds import describe_sandbox

        notice = self._console.notice
        notice(f"this shell is {describe_sandbox(sandbox)}. `exit` leaves it.")
        if in_clone:
            notice("it is in a private clone, which the next replay resets: keep no work there.")
        if step.run:
            notice(f"`again`, or the up arrow, runs the command of step '{step.name}'.")

    @contextmanager
    def progress(self, title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        stream = self._console.err
        if not stream.is_terminal:
            stream.line(f"tfci: {title}")
            yield lambda _done: None
            return

        from rich import progress

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
        )
        with progress.Progress(*columns, console=stream.rich, transient=True) as bar:
            task = bar.add_task(without_controls(title), total=total)
            yield lambda done: bar.update(task, completed=done)

    @contextmanager
    def step(self, step: "Step") -> Iterator[Callable[[bytes], None]]:
        self._out.line(("tfci: ", "bold"), "running ", (step.name, "bold cyan"))
        with self._under_footer(step) if self._out.is_terminal else self._as_it_comes() as show:
            if not self._is_foreign:
                yield show
                return
            plain = PlainStream()
            try:
                yield lambda chunk: show(plain.feed(chunk))
            finally:
                show(plain.feed(b"", last=True))

    @contextmanager
    def _as_it_comes(self) -> Iterator[Callable[[bytes], None]]:
        last = b"\n"

        def show(chunk: bytes) -> None:
            nonlocal last
            self._out.write_bytes(chunk)
            last = chunk[-1:] or last

        try:
            yield show
        finally:
            if last != b"\n":
                self._out.write("\n")

    @contextmanager
    def _under_footer(self, step: "Step") -> Iterator[Callable[[bytes], None]]:
        """Whole lines scroll by. The footer has the time, and the line that is not finished."""
        from rich.live import Live
        from rich.segment import Segment, Segments
        from rich.spinner import Spinner
        from rich.text import Text

        from tfci.model import phrases

        name = without_controls(step.name)
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        start, spinner, pending = time.monotonic(), Spinner("dots", style="cyan"), ""

        def footer() -> Spinner:
            text = Text(f"{name} {phrases.duration(int(time.monotonic() - start))}  ", "cyan")
            text.append_text(Text.from_ansi(pending.rstrip("\r").rpartition("\r")[2], style="dim"))
            text.truncate(self._out.rich.width - 3, overflow="ellipsis")
            spinner.update(text=text)
            return spinner

        def scroll(lines: str) -> None:
            self._out.rich.print(Segments([Segment(lines + "\n")]), crop=False)

        def show(chunk: bytes) -> None:
            nonlocal pending
            lines, newline, pending = (pending + decoder.decode(chunk)).rpartition("\n")
            if newline:
                scroll(lines)
            if len(pending) > _LONGEST_PENDING_LINE:
                scroll(pending)
                pending = ""

        with Live(get_renderable=footer, console=self._out.rich, transient=True):
            try:
                yield show
            finally:
                if rest := pending + decoder.decode(b"", final=True):
                    scroll(rest)
