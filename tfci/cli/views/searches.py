"""A search's report as people read it."""

import math
from collections.abc import Sequence

from tfci.cli.console import Stream
from tfci.cli.views.replays import print_likely_reasons, print_log_diff, shown
from tfci.cli.views.runs import heading, print_rest
from tfci.inputs.factor import Cause
from tfci.search.report import Report, Tally
from tfci.search.symptom import WITH_OTHER_MESSAGES

_MOST_LISTED = 20


def print_report(out: Stream, report: Report, command: str | None) -> None:
    if report.symptom:
        heading(out, "Failure")
        out.line("  ", shown(report.symptom))
    if report.causes:
        _print_found(out, report)
    elif report.conclusion == "unfinished":
        _print_causes(out, "Still under suspicion", report.suspects)
        out.line(
            "\n--max-trials or --budget stopped the search. Run the same command again to continue."
        )
    else:
        _print_no_cause(out, report)
    print_likely_reasons(out, report.likely_reasons)
    if report.logs:
        heading(out, "How the logs begin to differ (- is GOOD, + is BAD)")
        print_log_diff(out, report.logs)
        out.line(("  `tfci diff --logs` has the rest.", "dim"))
    earlier = f", {report.resumed} of them from an earlier search" if report.resumed else ""
    out.line()
    out.line((f"{report.trials} trials{earlier}. `tfci show RUN --log` has each one's log.", "dim"))
    if command:
        out.line("This shows the failure:")
        out.line("  ", (command, "bold"))


def _print_found(out: Stream, report: Report) -> None:
    several = len(report.causes) > 1
    _print_causes(out, "Causes, which fail only together" if several else "Cause", report.causes)
    _print_causes(out, "Also needed, for the job to fail in just this way", report.context)
    out.line()
    if report.conclusion == "range":
        out.line("Skipped commits hide which of them it is.")
        _print_about_messages(out, report)
    out.line(f"With it, {_failed(report.bad)}. Without it, {_failed(report.good)}.")
    percent = math.floor(100 * (report.confidence or 0))
    if report.flaky:
        out.line(f"The failure is flaky, so trials were repeated. Confidence: {percent}%.")
    else:
        out.line(f"No trial showed a flake. Confidence: {percent}%; --repeat N raises it.")
    if tests := report.unexplained:
        out.line(
            f"It does not explain {len(tests)} of the failing tests, such as {shown(tests[0])}."
        )


def _print_no_cause(out: Stream, report: Report) -> None:
    heading(out, "No cause found")
    out.line(f"  GOOD: {_failed(report.good)} in this way.")
    out.line(f"  BAD: {_failed(report.bad)} in this way.")
    out.line()
    if report.conclusion == "flaky":
        out.line("The failure comes and goes. No difference accounts for it, so none is blamed.")
        out.line("`tfci run --repeat N` measures how often it shows.")
    elif report.conclusion == "alike":
        out.line("GOOD and BAD behave alike here, so the cause lies outside the recorded inputs:")
        out.line("in the machine, the network, the clock or an ignored file, or in a rare flake.")
    else:
        out.line("tfci could not make GOOD pass and BAD fail in that way here.")
        if report.bad.passed and not report.good.passed:
            out.line("BAD passes and GOOD does not. Swap them to find what makes the difference.")
        for run in {run.reason: run for run in report.runs if run.reason}.values():
            out.line(f"  run {run.id}: ", shown(run.reason))
        _print_about_messages(out, report)
    if report.machines:
        heading(out, "How the machines differ")
        rows = [
            (f.name, *(shown(v or "-") for v in (f.good, f.bad, f.here))) for f in report.machines
        ]
        out.table([("", *((side, "bold") for side in ("GOOD", "BAD", "here"))), *rows], "  ")
    elif report.machines is not None:
        out.line("The machines do not differ in anything that is recorded.")
    if report.unmatched:
        heading(out, "What the trials could not match of the original runs")
        for text in report.unmatched:
            out.line("  ", shown(text))


def _print_about_messages(out: Stream, report: Report) -> None:
    if any(run.reason.endswith(WITH_OTHER_MESSAGES) for run in report.runs):
        out.line("If the other messages are the same failure, add --any-message.")


def _failed(tally: Tally) -> str:
    return f"{tally.failed} of {tally.runs} trials failed"


def _print_causes(out: Stream, title: str, causes: Sequence[Cause]) -> None:
    if causes:
        heading(out, title)
    for cause in causes[:_MOST_LISTED]:
        _print_cause(out, cause)
    print_rest(out, len(causes) - _MOST_LISTED, "  ")


def _print_cause(out: Stream, cause: Cause) -> None:
    kind = (f"  {cause.kind} ", "bold cyan")
    if cause.kind == "commit":
        lacking = ", a fix that BAD lacks" if cause.bad is None else ""
        out.line(kind, (shown(cause.bad or cause.good), "bold"), lacking)
    else:
        uncommitted = ", uncommitted" if cause.kind == "patch" else ""
        origin = f"  (from {shown(cause.origin)})" if cause.origin else ""
        out.line(kind, (shown(cause.label), "bold"), uncommitted, origin)
        for side, value in (("GOOD", cause.good), ("BAD ", cause.bad)):
            out.line((f"    {side}  ", "cyan"), shown(value))
    for detail in cause.details[:_MOST_LISTED]:
        out.line(("    | ", "dim"), shown(detail))
    print_rest(out, max(len(cause.details), len(cause.commits)) - _MOST_LISTED, "    | ")
