"""Plans and records as people read them."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from tfci.cli import phrases
from tfci.cli.console import Stream
from tfci.cli.phrases import assignment, duration, headline, size, status
from tfci.model.plan import Plan
from tfci.model.record import Log, Record, StepResult
from tfci.store import logs
from tfci.store.runs import LOG_FILE

_MOST_LISTED = 20


def print_inputs(out: Stream, plan: Plan) -> None:
    rows = [
        ("job", plan.job),
        ("envs", ",".join(plan.envs) or "none"),
        ("source", phrases.source(plan.source)),
        ("sandbox", " ".join([phrases.sandbox(plan.sandbox), *plan.sandbox.docker_args])),
    ]
    if plan.toolchain:
        count = len(plan.toolchain.conda)
        rows.append(("tools", f"{' '.join(plan.toolchain.specs)} ({count} packages)"))
    if isinstance(plan, Record):
        machine = plan.machine
        facts = [machine.system, machine.architecture, f"{machine.cpus} CPUs", size(machine.memory)]
        rows += [("machine", ", ".join([*facts, *machine.gpus])), ("started", plan.started)]
    out.table([((label, "bold"), text) for label, text in rows])
    _print_variables(out, "Variables", plan.variables)
    _print_variables(out, "Passed from the caller", plan.passed_env)
    _heading(out, "Commands")
    for step in plan.steps:
        notes = [f"at most {duration(step.timeout)}"] if step.timeout else []
        notes += [f"with the secret {name}" for name in step.secrets]
        out.line(f"  {step.name}", (f" ({', '.join(notes)})" if notes else "", "dim"))
        _print_quoted(out, step.run)


def _print_variables(out: Stream, title: str, variables: Mapping[str, str]) -> None:
    if filled := {name: value for name, value in variables.items() if value}:
        _heading(out, title)
        for name, value in filled.items():
            out.line("  ", assignment(name, value))


def print_end_of_log(out: Stream, log: Path) -> None:
    if log.is_file() and (text := logs.tail(logs.read_end(log, logs.TAIL_BYTES))):
        _heading(out, "End of the log")
        _print_quoted(out, text)


def print_outcome(out: Stream, record: Record, folder: Path) -> None:
    """Failures first, the verdict last, where the eye lands."""
    _print_failures(out, record, folder)
    _heading(out, "Steps")
    steps = [(status(s.status), s.name, duration(s.seconds), _why(s, record)) for s in record.steps]
    out.table(steps, indent="  ")
    if record.tests:
        counts = Counter(test.status.replace("_", " ") for test in record.tests)
        cached = sum(test.cached for test in record.tests)
        _heading(out, "Tests")
        out.line(
            "  " + ", ".join(f"{count} {word}" for word, count in counts.most_common()),
            f" ({cached} from a cache)" if cached else "",
        )
    if record.artifacts:
        _heading(out, "Artifacts")
        shown = record.artifacts[:_MOST_LISTED]
        out.table([(a.name, size(a.size), (f"sha256:{a.sha256}", "dim")) for a in shown], "  ")
        _print_rest(out, len(record.artifacts))
    out.line()
    took = f" in {duration(record.seconds)}" if record.seconds is not None else ""
    out.line(status(record.status), f"{took}: {headline(record)}")
    out.line((f"run {record.id}, log {folder / LOG_FILE}", "dim"))


def _print_failures(out: Stream, record: Record, folder: Path) -> None:
    if record.build_errors:
        _heading(out, "Build errors")
    for error in record.build_errors[:_MOST_LISTED]:
        out.line("  ", (error.label or f"step {error.step}", "bold"))
        _print_quoted(out, error.message)
        _print_log(out, error.log, folder)
    _print_rest(out, len(record.build_errors))

    troubled = [test for test in record.tests if test.status not in ("passed", "skipped")]
    if troubled:
        _heading(out, "Tests that did not simply pass")
    for test in troubled[:_MOST_LISTED]:
        attempts = f" ({test.attempts} attempts)" if test.attempts > 1 else ""
        out.line("  ", status(test.status), " ", (test.label, "bold"), attempts)
        _print_log(out, test.log, folder)
    _print_rest(out, len(troubled))


def _why(step: StepResult, record: Record) -> str:
    if step.limit_hit == "time":
        return f"timed out after {duration(step.timeout)}"
    if step.limit_hit == "memory":
        limit = record.sandbox.limits.memory
        return "ran out of memory" + (f" (the limit is {size(limit)})" if limit else "")
    return f"exit code {step.exit_code}" if step.exit_code else ""


def _print_log(out: Stream, log: Log | None, folder: Path) -> None:
    if log:
        _print_quoted(out, log.tail)
        out.line((f"    whole log: {folder / log.file}", "dim"))


def _print_quoted(out: Stream, text: str) -> None:
    # The bar keeps a CI service from taking a line for one of its own commands.
    for line in text.splitlines():
        out.line(("    | ", "dim"), line)


def _print_rest(out: Stream, total: int) -> None:
    if total > _MOST_LISTED:
        out.line(f"  and {total - _MOST_LISTED} more; `tfci show --json` has them all")


def _heading(out: Stream, title: str) -> None:
    out.line()
    out.line((title, "bold underline"))
