"""The page of one run."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import asdict

from tfci.dashboard.first_failure import LineFinder, Sought, headline, sought_for
from tfci.dashboard.log_parts import Part
from tfci.dashboard.render import render
from tfci.dashboard.run_links import InSite
from tfci.dashboard.summary import STEP
from tfci.inputs.services import ServicesKind
from tfci.integrations.tensorflow.build_config import build_config
from tfci.model import phrases
from tfci.model.outcome import failed_step
from tfci.model.record import Excerpt, Log, Record, StepResult, TestResult, parse_time
from tfci.run.recipes import repro_line
from tfci.store.runs import LOG_FILE
from tfci.toolchain.specs import package_name
from tfci.util.plain_text import without_codes

MAX_FAILURES = 50
MAX_LISTED = 1000  # tests, artifacts or changed files

_WORST_FIRST = ("failed", "timeout", "failed_to_build", "flaky", "skipped", "passed")
_FORGE = re.compile(
    r"(?:https://|(?:ssh://)?(?:git@)?)(github\.com|gitlab\.com|codeberg\.org)[:/]"
    r"([\w./-]+?)(?:\.git)?/?"
)

# Gives the parts of one of the run's files, which are known by a short name; None if it is absent.
LogReader = Callable[[str, str, LineFinder], list[Part] | None]


class ShownFailure(NamedTuple):
    status: str
    title: str
    note: str = ""
    message: str = ""
    tail: str = ""
    log: str = ""  # the name of its whole log
    key: str = ""  # among the run's results
    excerpt: Excerpt | None = None

    @property
    def headline(self) -> str:
        """Empty if what follows it starts with that line."""
        line, first = headline(self.excerpt), without_codes(self.message or self.tail).lstrip()
        return "" if first.startswith(line) else line


class TimelineBar(NamedTuple):
    name: str
    status: str  # empty for tfci's own work
    seconds: float | None
    start: float  # in percent
    width: float
    note: str = ""
    command: str = ""


def run_page(record: Record, read_log: LogReader, site: InSite | None) -> str:
    tests = sorted(record.tests, key=lambda test: (_WORST_FIRST.index(test.status), -test.seconds))
    failures = sorted(_failures(record, tests), key=lambda each: each.status == "flaky")
    logs = _logs(record, failures[:MAX_FAILURES], read_log)
    return render(
        "run.html",
        record=record,
        site=site,
        word=repro_line(record).split()[-1],
        commit_url=_commit_url(record),
        failures=failures[:MAX_FAILURES],
        more_failures=max(0, len(failures) - MAX_FAILURES),
        timeline=list(_timeline(record)),
        tests=tests[:MAX_LISTED],
        test_counts=Counter(test.status for test in tests),
        tools=_tools(record),
        services=list(ServicesKind().rows(record)),
        build_config=build_config(record),
        logs=logs,
        most=MAX_LISTED,
    )


def _logs(
    record: Record, failures: Sequence[ShownFailure], read_log: LogReader
) -> dict[str, dict[str, object]]:
    step = failed_step(record)
    start = step.log_bytes[0] if step and step.log_bytes else 0
    files = {
        "run": (LOG_FILE, "The whole run", sought_for(step.excerpt, start) if step else Sought())
    }
    for each in (each for each in failures if each.log):
        files.setdefault(each.log, (f"logs/{each.log}.log", each.title, sought_for(each.excerpt)))
    for service in record.services:
        if number := _end_and_name(service.log)[1]:
            files[number] = f"logs/{number}.log", f"Service {service.name}", Sought()
    logs: dict[str, dict[str, object]] = {}
    for name, (file, title, sought) in files.items():
        if (parts := read_log(file, name, finder := LineFinder(sought))) is not None:
            logs[name] = {"title": title, "parts": parts, "failure": finder.line}
    return logs


def _failures(record: Record, tests: Sequence[TestResult]) -> Iterator[ShownFailure]:
    if record.error:
        message = "\n".join(asdict(record.error).values())
        yield ShownFailure("error", "tfci could not finish the run", "", message)
    for error in record.build_errors:
        title, excerpt = (
            error.label or f"Bazel, in {phrases.step_title(error.step)}",
            error.log.excerpt if error.log else None,
        )
        end = _end_and_name(error.log)
        yield ShownFailure("failed_to_build", title, "", error.message, *end, title, excerpt)
    for test in (each for each in tests if each.status in ("failed", "timeout", "flaky")):
        note = phrases.duration(test.seconds) + f", {test.attempts} attempts" * (test.attempts > 1)
        output = _message(test.log), *_end_and_name(test.log)
        excerpt = test.log.excerpt if test.log else None
        yield ShownFailure(test.status, test.label, note, *output, test.label, excerpt)
    for step in (each for each in record.steps if each.status == "failed" or each.tail):
        note, output = phrases.step_ending(step, record), (_message(step), step.tail or "", "run")
        title, key = phrases.step_title(step.name), STEP + step.name
        yield ShownFailure(step.status, title, note, *output, key, step.excerpt)


def _message(output: Log | StepResult | None) -> str:
    """Empty if the tail shows it."""
    if output is None or output.excerpt is None or phrases.message_and_tail(output) == output.tail:
        return ""
    return "\n".join(output.excerpt.lines)


def _end_and_name(log: Log | None) -> tuple[str, str]:
    number = log and re.fullmatch(r"logs/([0-9]{1,9})\.log", log.file)
    return log.tail if log else "", number[1] if number else ""


def _timeline(record: Record) -> Iterator[TimelineBar]:
    zero = parse_time(record.started)
    starts = [
        max(0, (parse_time(step.started) - zero).total_seconds()) if step.started else None
        for step in record.steps
    ]
    ends = [(at or 0) + (step.seconds or 0) for at, step in zip(starts, record.steps, strict=True)]
    total = max(record.seconds or 0, *ends, 1e-3)

    def span(
        name: str, status: str, start: float, seconds: float | None, *texts: str
    ) -> TimelineBar:
        percents = (round(100 * each / total, 1) for each in (start, seconds or 0))
        return TimelineBar(name, status, seconds, next(percents), next(percents), *texts)

    if starts[0] is not None:
        yield span("set-up", "", 0, starts[0])
    for start, step in zip(starts, record.steps, strict=True):
        note = phrases.step_ending(step, record)
        is_waiting = (record.status, step.status) == ("running", "skipped")
        yield span(
            step.name,
            "waiting" if is_waiting else step.status,
            start or 0,
            step.seconds,
            note,
            step.run,
        )
    if starts[0] is not None and record.seconds is not None:
        yield span("clean-up", "", max(ends), total - max(ends))


def _tools(record: Record) -> list[str]:
    """Those that were asked for by name, with the versions that they got."""
    if record.toolchain is None:
        return []
    named = {package_name(spec).removeprefix("pypi:") for spec in record.toolchain.specs}
    return [
        f"{each.name} {each.version}" for each in record.toolchain.packages if each.name in named
    ]


def _commit_url(record: Record) -> str | None:
    forge = _FORGE.fullmatch(record.source.remote or "")
    commit = record.source.commit
    return f"https://{forge[1]}/{forge[2]}/commit/{commit}" if forge and commit else None
