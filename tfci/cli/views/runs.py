"""Plans and records as people read them."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from tfci.cli.console import Console, Stream, status_span
from tfci.inputs.steps import step_keys
from tfci.model import phrases
from tfci.model.outcome import failed_step
from tfci.model.phrases import duration, headline, size, step_ending
from tfci.model.plan import Plan
from tfci.model.record import Log, Record
from tfci.registry import INPUT_KINDS
from tfci.run.recipes import repro_line
from tfci.sandbox.kinds import describe_sandbox, uses_image
from tfci.store import logs
from tfci.store.runs import LOG_FILE, RunFolder
from tfci.util.plain_text import assignment

if TYPE_CHECKING:
    from tfci.jobs.flake_rate import FlakeRate

_MOST_LISTED = 20


def print_inputs(out: Stream, plan: Plan, *, is_complete: bool = True) -> None:
    rows = [("job", plan.job)]
    rows += [] if plan.imported else [("envs", ",".join(plan.envs) or "none")]
    rows += [("values", assignment(name, value)) for name, value in plan.matrix_values.items()]
    rows += [("timeout", duration(plan.timeout))] if plan.timeout else []
    if plan.replay:
        text = "a job's log" if plan.imported else "pasted text"
        rows.insert(0, ("replays", f"run {plan.replay.of}" if plan.replay.of else text))
    rows += (row for kind in INPUT_KINDS for row in kind.rows(plan))
    if not is_complete and not plan.sandbox.image and uses_image(plan.sandbox.kind):
        rows = [row for row in rows if row[0] != "sandbox"]  # the envs have yet to name its image
    if isinstance(plan, Record):
        rows += [("machine", phrases.machine(plan.machine)), ("started", plan.started)]
        rows += [("local", ", ".join(plan.local_settings))] if plan.local_settings else []
        rows += [("retried", each.message) for each in plan.retries]
    out.table([((label, "bold"), text) for label, text in rows])
    _print_variables(out, "Variables", plan.variables)
    _print_variables(
        out, "The job's variables" if plan.imported else "Passed from the caller", plan.passed_env
    )
    heading(out, "Commands")
    inherited: dict[str, str] = {}
    for step in plan.steps:
        news = {name: v for name, v in step.inherited.items() if inherited.get(name) != v}
        inherited, step = step.inherited, replace(step, inherited=news)
        notes = [f"at most {duration(step.timeout)}"] if step.timeout else []
        notes += [f"with the secret {name}" for name in step.secrets]
        notes += [f"{key}: {text}" for key, text in step_keys(step).items()]
        out.line(
            "  ", step.name.replace("\n", " "), (f" ({', '.join(notes)})" if notes else "", "dim")
        )
        print_quoted(out, step.run)


def _print_variables(out: Stream, title: str, variables: Mapping[str, str]) -> None:
    if filled := {name: value for name, value in variables.items() if value}:
        heading(out, title)
        for name, value in filled.items():
            out.line("  ", assignment(name, value))


def print_start(out: Stream, record: Record) -> None:
    out.line(("tfci: ", "bold"), f"run {record.id}, ", headline(record))
    worker = f"worker {record.machine.worker}, " if record.machine.worker else ""
    out.line(("tfci: ", "bold"), worker, describe_sandbox(record.sandbox))
    if out.is_log:  # so that the log of a killed run has one too
        out.line(repro_line(record))


def print_end_of_log(out: Stream, log: Path) -> None:
    if log.is_file() and (text := logs.tail(logs.read_end(log, logs.TAIL_BYTES))):
        heading(out, "End of the log")
        print_quoted(out, text)


def print_outcome(
    out: Stream, record: Record, folder: Path | None, *, with_log: bool = False
) -> None:
    """Failures first, the verdict last, where the eye lands."""
    print_failures(out, record, folder)
    if with_log and folder and record.status != "passed":
        print_end_of_log(out, folder / LOG_FILE)
    heading(out, "Steps")
    steps = [
        (status_span(s.status), s.name, duration(s.seconds), step_ending(s, record))
        for s in record.steps
    ]
    out.table(steps, indent="  ")
    if logged := [(each.name, each.log) for each in record.services if each.log]:
        heading(out, "Services")
        out.table(
            [(name, (f"log {(folder or Path()) / log.file}", "dim")) for name, log in logged], "  "
        )
    if record.tests:
        counts = Counter(test.status.replace("_", " ") for test in record.tests)
        cached = sum(test.cached for test in record.tests)
        heading(out, "Tests")
        out.line(
            "  " + ", ".join(f"{count} {word}" for word, count in counts.most_common()),
            f" ({cached} from a cache)" if cached else "",
        )
        _print_skips(out, record)
    if any(call.remote for call in record.bazel_calls) or record.actions.cached:
        heading(out, "Bazel's actions")
        out.line(
            "  ", ", ".join(f"{count} {where}" for where, count in asdict(record.actions).items())
        )
    if record.recording:
        heading(out, "Downloads")
        out.line("  ", phrases.downloads(record.recording))
        for each in record.unrecorded_downloads:
            out.line(("  not recorded: ", "yellow"), each)
    if record.artifacts:
        heading(out, "Artifacts")
        shown = record.artifacts[:_MOST_LISTED]
        out.table([(a.name, size(a.size), (f"sha256:{a.sha256}", "dim")) for a in shown], "  ")
        _print_rest(out, len(record.artifacts))
        if record.replay and folder:
            out.line((f"  in {RunFolder(folder).artifacts}", "dim"))
    out.line()
    took = f" in {duration(record.seconds)}" if record.seconds is not None else ""
    out.line(status_span(record.status), f"{took}: {headline(record)}")
    out.line((f"run {record.id}" + (f", log {folder / LOG_FILE}" if folder else ""), "dim"))


def print_ending(console: Console, record: Record) -> None:
    """The repro line comes last, so that the end of any log is enough to replay the run."""
    if record.error and not console.out.is_log:
        console.problem(record.error.message, record.error.hint)
    console.out.line(repro_line(record))
    if record.error and console.out.is_log:  # standard error ends with the hint, also with --json
        console.problem(record.error.message, record.error.hint)


def print_flake_rate(out: Stream, rate: "FlakeRate") -> None:
    if not rate.runs:
        return
    low, high = rate.interval
    heading(out, "Flake rate")
    out.line(
        (f"  {rate.failed} of {rate.runs} runs failed", "bold"),
        f": {rate.rate:.0%}, and between {low:.0%} and {high:.0%} with 95% confidence",
    )
    shown = rate.tests[:_MOST_LISTED]
    out.table([(f"{each.failed} of {each.runs}", each.label) for each in shown], "  ")


def print_failures(out: Stream, record: Record, folder: Path | None) -> None:
    step = failed_step(record)
    is_explained = record.build_errors or any(t.log and t.status != "flaky" for t in record.tests)
    if step and step.excerpt and step.excerpt.lines and not is_explained:
        heading(out, "Failure")
        print_quoted(out, "\n".join(step.excerpt.lines))
    if record.build_errors:
        heading(out, "Build errors")
    for error in record.build_errors[:_MOST_LISTED]:
        out.line("  ", (error.label or phrases.step_title(error.step), "bold"))
        print_quoted(out, error.message)
        _print_log(out, error.log, folder)
    _print_rest(out, len(record.build_errors))

    troubled = [test for test in record.tests if test.status not in ("passed", "skipped")]
    if troubled:
        heading(out, "Failed and flaky tests")
    for test in troubled[:_MOST_LISTED]:
        attempts = f" ({test.attempts} attempts)" if test.attempts > 1 else ""
        out.line("  ", status_span(test.status), " ", (test.label, "bold"), attempts)
        _print_log(out, test.log, folder)
    _print_rest(out, len(troubled))


def _print_skips(out: Stream, record: Record) -> None:
    skipped = [test for test in record.tests if test.reason]
    for test in skipped[:_MOST_LISTED]:
        out.line("  ", status_span(test.status), " ", (test.label, "bold"))
        print_quoted(out, str(test.reason))
    _print_rest(out, len(skipped))


def _print_log(out: Stream, log: Log | None, folder: Path | None) -> None:
    if log:
        print_quoted(out, phrases.message_and_tail(log))
    if log and folder:
        out.line((f"    whole log: {folder / log.file}", "dim"))


def print_quoted(out: Stream, text: str) -> None:
    for line in text.splitlines():
        out.line(("    | ", "dim"), line)


def print_rest(out: Stream, count: int, indent: str = "  ", option: str = "--json") -> None:
    """`count` is how many a list left out, if it is above 0."""
    if count > 0:
        out.line((f"{indent}and {count} more; {option} has them all", "dim"))


def _print_rest(out: Stream, total: int) -> None:
    print_rest(out, total - _MOST_LISTED, option="`tfci show --json`")


def heading(out: Stream, title: str) -> None:
    out.line()
    out.line((title, "bold underline"))
