"""Replays and comparisons as people read them."""

from collections.abc import Sequence
from itertools import groupby

from tfci.cli.console import Stream
from tfci.cli.views import runs
from tfci.cli.views.runs import print_rest
from tfci.inputs.difference import HEADINGS, Difference
from tfci.replay.adapt import ReplayPlan
from tfci.replay.reproduce import Compared, Reproduction

_VERDICT_STYLES = {"same": "bold green", "different": "bold red", "unknown": "bold yellow"}
_DIFF_STYLES = {"-": "red", "+": "green", "@": "cyan"}
_MOST_LISTED = 15
_MOST_COMPARED = 5
_SHORT = 60


def print_draft(out: Stream, draft: ReplayPlan) -> None:
    runs.print_inputs(out, draft.plan, is_complete=draft.is_complete)
    if not draft.is_complete:
        out.line()
        out.line(("The commit's env files and scripts give the rest. None has run yet.", "dim"))
    out.line()


def print_verdict(out: Stream, done: Reproduction) -> None:
    verdict, found = done.verdict, done.differences
    out.line()
    out.line(("verdict: ", "bold"), (verdict.word, _VERDICT_STYLES[verdict.word]))
    for reason in verdict.reasons[:_MOST_LISTED]:
        out.line("  ", (" ".join(reason.splitlines()), ""))
    _print_compared(out, done.compared)
    print_likely_reasons(out, done.likely_reasons)
    if found:
        out.line()
        out.line("What differed between the original (A) and the replay (B):")
        print_differences(out, found)


def _print_compared(out: Stream, compared: Sequence[Compared]) -> None:
    listed = [each for each in compared if each.original or each.replay]
    if listed:
        runs.heading(out, "Compared")
    # Those that differ come first.
    for each in sorted(listed, key=lambda it: it.original == it.replay)[:_MOST_COMPARED]:
        sides = {"the original": each.original, "the replay": each.replay}
        for side, lines in (
            {"both": each.replay} if each.original == each.replay else sides
        ).items():
            if lines:
                out.line("  ", (shown(each.name or "the build"), "bold"), f", in {side}")
                runs.print_quoted(out, "\n".join(lines))
    print_rest(out, len(listed) - _MOST_COMPARED)


def print_likely_reasons(out: Stream, reasons: Sequence[str]) -> None:
    if reasons:
        runs.heading(out, "What may be the reason")
    for each in reasons:
        out.line("  ", shown(f"{each[0].upper()}{each[1:]}."))


def print_log_diff(out: Stream, lines: Sequence[str]) -> None:
    for line in lines:
        out.line(("  | ", "dim"), (line, _DIFF_STYLES.get(line[:1], "")))


def print_differences(out: Stream, found: Sequence[Difference]) -> None:
    for kind, group in groupby(found, key=lambda each: each.kind):
        runs.heading(out, HEADINGS[kind])
        listed = list(group)
        for each in listed[:_MOST_LISTED]:
            _print_difference(out, each)
        print_rest(out, len(listed) - _MOST_LISTED, "  ")


def _print_difference(out: Stream, each: Difference) -> None:
    a, b = (shown(value) for value in (each.a, each.b))
    name = (shown(each.name), "bold")
    if each.origin_a or each.origin_b or len(a) + len(b) > _SHORT:
        out.line("  ", name)
        for side, value, origin in (("A", a, each.origin_a), ("B", b, each.origin_b)):
            out.line(
                (f"    {side}  ", "cyan"), value, (f"  (from {origin})" if origin else "", "dim")
            )
    else:
        out.line("  ", name, ("  A ", "cyan"), a, ("  B ", "cyan"), b)
    for detail in each.details[:_MOST_LISTED]:
        out.line(("    | ", "dim"), shown(detail))
    print_rest(out, len(each.details) - _MOST_LISTED, "    | ")


def shown(value: str | None) -> str:
    if value is None:
        return "(none)"
    return value if value and value.isprintable() else repr(value)
