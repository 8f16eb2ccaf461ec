"""A matrix while it runs: a live table on a terminal, and a line for each change in a pipe."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tfci.cli import index_page
from tfci.cli.console import Console, Span, Stream, harmless, status_span
from tfci.cli.views import runs
from tfci.config.matrix import DEFAULT_RUNNER
from tfci.jobs.cell_process import WorkerEvent
from tfci.jobs.results import CellResult
from tfci.jobs.resume import MatrixPlan
from tfci.model import phrases
from tfci.model.record import Status
from tfci.providers.reports import write_reports
from tfci.run.recipes import repro_line

if TYPE_CHECKING:
    from rich.console import RenderableType

_TROUBLED = ("failed", "error")
_FIRST_IN_THE_TABLE = ("running", "failed", "error", "waiting")


class MatrixView:
    def __init__(self, console: Console, junit: Path | None, *, logs: bool) -> None:
        self._console = console
        self._junit = junit
        self._logs = logs
        self._started: dict[str, float] = {}
        self._told: set[str] = set()

    def planned(self, plan: MatrixPlan) -> None:
        self._matrix, self._results, release = plan.matrix, plan.results, plan.matrix.release
        self._told |= {text for each in plan.plans.values() for text in each.warnings}
        version = f", {release.channel} {release.version}" if release else ""
        title = f"matrix {plan.matrix.name}, {len(plan.results)} cell(s){version}"
        self._console.out.line(("tfci: ", "bold"), title)

    def ended(self, status: Status) -> None:
        console, matrix, results = self._console, self._matrix, list(self._results.values())
        for each in results:
            if each.run and not each.reused:
                index_page.write_if_enabled(console, each.run, matrix.output / each.cell.name)
        _print_troubles(console, results)
        runs.heading(console.out, "Cells")
        print_table(console.out, results)
        console.out.line()
        console.out.line(status_span(status), f": {matrix.name}, {tally(results)}")
        junit = self._junit or matrix.output / "junit.xml"
        write_reports(matrix.session.reporter, matrix.name, status, results, junit)

    @contextmanager
    def running(self) -> Iterator[None]:
        if not self._console.out.is_terminal:
            yield
            return
        from rich.live import Live

        with Live(get_renderable=self._table, console=self._console.out.rich, transient=True):
            yield

    def changed(self, result: CellResult) -> None:
        name, out = result.cell.name, self._console.out
        if result.status == "running":
            self._started[name] = time.monotonic()
        is_shown_at_the_end = result.status in _TROUBLED and not out.is_log
        if self._logs and result.record and not is_shown_at_the_end:
            out.line(repro_line(result.record))
        if not out.is_terminal:
            out.line(
                ("tfci: ", "bold"), f"{name} {result.status}", result.note and f": {result.note}"
            )

    def heard(self, name: str, event: WorkerEvent) -> None:
        out = self._console.out
        if event.kind == "output":
            for line in event.text.splitlines() if self._logs else ():
                out.line((f"{name} | ", "dim"), line)
        elif event.kind != "doing" and event.text not in self._told:
            self._told.add(event.text)
            # Beside a live table, a line has to go through the table's own stream.
            stream = out if out.is_terminal else self._console.err
            stream.line(
                (f"{event.kind}: ", "bold yellow"), self._console.mask(f"{name}: {event.text}")
            )

    def _table(self) -> "RenderableType":
        from rich.table import Table
        from rich.text import Text

        results = list(self._results.values())
        room = max(self._console.out.rich.height - 3, 1)
        if len(results) > room:
            order = {status: rank for rank, status in enumerate(_FIRST_IN_THE_TABLE)}
            results = sorted(results, key=lambda each: order.get(each.status, len(order)))[:room]
        table = Table.grid(padding=(0, 2))
        table.caption, table.caption_justify = tally(self._results.values()), "left"
        for each in results:
            row = _row(each)
            if started := each.status == "running" and self._started.get(each.cell.name):
                row[2] = phrases.duration(int(time.monotonic() - started))
            table.add_row(
                *(Text.assemble(harmless(cell), no_wrap=True, overflow="ellipsis") for cell in row)
            )
        return table


def _row(result: CellResult) -> list[Span]:
    cell, record = result.cell, result.record
    marks = ["optional"] * cell.optional + [f"on {cell.runner}"] * (cell.runner != DEFAULT_RUNNER)
    skipped = sum(test.status == "skipped" for test in record.tests) if record else 0
    notes = [*marks, result.note, f"{skipped} test(s) skipped" if skipped else ""]
    return [
        status_span(result.status),
        cell.name,
        phrases.duration(record.seconds) if record else "",
        (record.id if record else "", "dim"),
        "; ".join(filter(None, notes)).replace("\n", " "),
    ]


def tally(results: Iterable[CellResult]) -> str:
    counts = Counter(each.status for each in results)
    return ", ".join(f"{count} {status}" for status, count in counts.most_common())


def print_table(out: Stream, results: Iterable[CellResult]) -> None:
    out.table([_row(each) for each in results], "  ")


def _print_troubles(console: Console, results: Iterable[CellResult]) -> None:
    for each in results:
        if each.status in _TROUBLED and each.record and each.run:
            runs.heading(console.out, each.cell.name)
            runs.print_failures(console.out, each.record, each.run.folder.path)
            runs.print_end_of_log(console.out, each.run.folder.log)
            if problem := each.record.error:
                between = "\nhint: " if "\n" in problem.message else "; "
                console.out.line(problem.message, between, problem.hint)
            console.out.line((f"whole log: {each.run.folder.log}", "dim"))
            console.out.line(repro_line(each.record))
