"""Results as Markdown for GitHub's step summary. Users' text is always code, never markup."""

import re
from collections.abc import Sequence

from tfci.jobs.results import CellResult
from tfci.model.phrases import message_and_tail
from tfci.run.recipes import repro_line
from tfci.util.plain_text import without_controls

MAX_SUMMARY_BYTES = 1_000_000  # GitHub drops a larger one whole
_MOST_TESTS = 20


def step_summary(name: str, status: str, results: Sequence[CellResult]) -> str:
    troubled_first = sorted(results, key=lambda each: each.status in ("passed", "skipped"))
    parts = [f"## tfci {_code(name)}: {status}\n\n| Cell | Status | Note |\n|---|---|---|\n"]
    for each in troubled_first:
        optional = " (optional)" if each.cell.optional else ""
        note = _code(each.note).replace("|", r"\|") if each.note else ""
        parts.append(f"| `{each.cell.name}` | {each.status}{optional} | {note} |\n")
    parts += map(_details, troubled_first)
    text, size = "", 0
    for part in parts:
        if (size := size + len(part.encode(errors="replace"))) > MAX_SUMMARY_BYTES:
            return f"{text}\nThe rest is too long for a summary; the log has it.\n"
        text += part
    return f"{text}\n"


def _details(result: CellResult) -> str:
    if (record := result.record) is None:
        return ""
    lines = [f"\n### `{result.cell.name}`\n"]
    tests = [test for test in record.tests if test.status != "passed"]
    lines += [f"- {test.status} {_code(test.label)}" for test in tests[:_MOST_TESTS]]
    lines += [f"- and {len(tests) - _MOST_TESTS} more"] if len(tests) > _MOST_TESTS else []
    lines += [_block(message_and_tail(step), "text") for step in record.steps if step.tail]
    return "\n".join([*lines, _block(repro_line(record), "sh"), ""])


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    return "{0} {1} {0}".format(_fence(text, 1), " ".join(text.split()))


def _block(text: str, language: str) -> str:
    text = without_controls(text)
    return f"\n{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}"
