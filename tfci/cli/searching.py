"""What `why` and `bisect` have in common: showing the trials, and the end."""

import math
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from msgspec.structs import asdict

from tfci.cli.console import Console
from tfci.cli.live import LiveReporter
from tfci.cli.options import option, switch
from tfci.cli.values import count
from tfci.cli.views import searches
from tfci.cli.worker_options import WorkerOption, suggest_workers
from tfci.model import phrases
from tfci.model.configured import Step
from tfci.model.record import Record
from tfci.search.inquiry import SearchOptions, inquire
from tfci.search.report import Report
from tfci.search.subject import Subject
from tfci.search.trials import Trial
from tfci.session import Session

_RESULT_STYLES = {"good": "bold green", "bad": "bold red", "skip": "bold yellow"}


class TrialReporter(LiveReporter):
    """Two lines a trial, and each notice once. The steps' output goes only to their logs."""

    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self._told: set[str] = set()

    def notice(self, text: str) -> None:
        if text not in self._told:
            super().notice(text)
        self._told.add(text)

    def warning(self, text: str) -> None:
        if text not in self._told:
            super().warning(text)
        self._told.add(text)

    def aside(self, text: str) -> None:
        pass

    def run_started(self, record: Record) -> None:
        pass

    @contextmanager
    def step(self, step: Step) -> Iterator[Callable[[bytes], None]]:
        with self.progress(f"  {step.name}") if self._console.err.is_terminal else nullcontext():
            yield lambda _chunk: None

    def trial_started(self, number: int, left: int, what: str) -> None:
        rest = f" (about {left} more)" if left else ""
        self._console.err.line((f"trial {number}", "bold"), (rest, "dim"), ": ", self._text(what))

    def trial_ended(self, trial: Trial) -> None:
        record, facts = trial.record, ""
        if record:
            took = "from before" if trial.is_recalled else phrases.duration(record.seconds)
            facts = f"  run {record.id}, {took}"
        reason = trial.reason and f": {self._text(trial.reason)}"
        result = trial.result, _RESULT_STYLES[trial.result]
        self._console.err.line("  ", result, reason, (facts, "dim"))

    def _text(self, text: str) -> str:
        return self._console.mask(" ".join(text.splitlines()))


class SearchFlags(WorkerOption):
    repeat: int | None = option(
        "N",
        "believe a pass only after N runs (default: 1, and more once a flake shows)",
        type=count,
    )
    max_trials: int | None = option(
        "N", "stop after N new trial runs; run the same command again to continue", type=count
    )
    any_message: bool = switch(
        "count the same test or exit code as the same failure, whatever it prints"
    )


def search(
    subject: Subject,
    options: SearchFlags,
    session: Session,
    console: Console,
    deadline: float = math.inf,
) -> tuple[Report, dict[str, object]]:
    """Prints the report, and gives it with its JSON document."""
    limits = SearchOptions(
        repeat=options.repeat,
        max_trials=options.max_trials,
        any_message=options.any_message,
        deadline=deadline,
    )
    report = inquire(subject, session.store, TrialReporter(console), limits)
    here = [] if subject.clone else ["--here"]
    command = report.failing_run and shlex.join(
        ["tfci", "repro", report.failing_run, *here, *options.again]
    )
    searches.print_report(console.out, report, command)
    workers = suggest_workers(subject.lacks, options, session, console)
    return report, asdict(report) | {"command": command, "workers": workers}
