"""Test results from a JUnit XML report, as each of the usual runners means it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.record import TestStatus

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

UNFINISHED = "(a test that did not finish)"

_LONGEST_SECONDS = 1e9
_FAILURES = ("failure", "error")
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
# ctest writes these as skipped, and counts them as failed.
_COULD_NOT_RUN = re.compile(
    r"Unable to find executable|Required Files Missing|Fixture dependency failed"
    r"|Failed to (start|change working directory)|Missing Configuration|Insufficient resources"
)


class Case(Struct, frozen=True, kw_only=True):
    label: str
    status: TestStatus
    suite: str = ""
    seconds: float = 0
    attempts: int = 1
    reason: str | None = None  # why it was skipped
    message: str = ""  # why it failed
    output: str = ""  # of a failure


class Report(Struct):
    runner: str | None  # only those whose reports are read in a way of their own
    cases: list[Case] = []  # in the file's order, with each attempt that it lists
    notes: list[str] = []  # what it leaves open


def read_report(text: bytes) -> Report:
    """Raises ValueError."""
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, LookupError) as problem:
        raise ValueError(f"it is not well-formed XML ({problem})") from None
    if root.tag not in ("testsuites", "testsuite"):
        raise ValueError("it does not start with <testsuites> or <testsuite>")
    report = Report(_runner(root))
    for suite in (each for each in root.iter() if each.tag in ("testsuites", "testsuite")):
        name = suite.get("file") or suite.get("name") or ""
        cases = [_case(each, name) for each in suite.findall("testcase")]
        report.cases += _with_todos(cases, suite, report) if report.runner == "jest" else cases
        if any(child.tag in _FAILURES for child in suite):  # as from a fixture of the whole suite
            report.cases.append(_case(suite, name))
    return report


def _runner(root: "Element") -> str | None:
    if root.get("name") == "jest tests":
        return "jest"
    if any(each.get("name") == "pytest" for each in (root, *root)):
        return "pytest"
    return (
        "go" if root.find("testsuite/properties/property[@name='go.version']") is not None else None
    )


def _with_todos(cases: list[Case], suite: "Element", report: Report) -> list[Case]:
    """jest writes a `test.todo` as a pass that took no time, and leaves it out of the count."""
    counted = suite.get("tests", "")
    todos = len(cases) - int(counted) if re.fullmatch(r"[0-9]{1,9}", counted) else 0
    instant = {n for n, each in enumerate(cases) if each.status == "passed" and not each.seconds}
    if todos <= 0:
        return cases
    if todos < len(instant):
        report.notes.append(
            f"it does not say which {todos} of {len(instant)} tests are only `test.todo`, "
            "so none of them counts as passed"
        )
    reason = "it is a todo" if todos >= len(instant) else "it may be a todo"
    return [
        replace(each, status="skipped", attempts=0, reason=reason) if n in instant else each
        for n, each in enumerate(cases)
    ]


def _case(element: "Element", suite: str) -> Case:
    # ctest and jest give the name twice.
    names = dict.fromkeys(element.get(each) for each in ("classname", "name"))
    case = Case(
        label="::".join(filter(None, names)),
        status="passed",
        suite=suite,
        seconds=_seconds(element.get("time", "")),
    )
    failures = [child for child in element if child.tag in _FAILURES]
    retries = [child for child in element if child.tag in _RETRIES]
    skipped = element.find("skipped")
    why_not = "" if skipped is None else (skipped.get("message") or skipped.text or "").strip()
    if failures or retries:
        first = (failures or retries)[0]
        is_late = first.get("message") == "Timeout" or first.get("type") == "test timeout"
        messages = [each.get("message") or _trace(each) for each in failures or retries[:1]]
        return replace(
            case,
            label=case.label or "unnamed",
            status="flaky" if not failures else "timeout" if is_late else "failed",
            attempts=1 + len(retries),
            message="\n".join(messages),
            output="\n".join(_output([element] if failures else retries, failures or retries)),
        )
    if not case.label:  # pytest writes the test that it was stopped in like that
        return replace(case, label=UNFINISHED, status="failed")
    state = element.get("status")
    if state in ("fail", "failed") or (state == "notrun" and _COULD_NOT_RUN.match(why_not)):
        output = "\n".join([*_output([element], []), why_not])
        return replace(case, status="failed", message=why_not, output=output)
    if skipped is not None or state in ("disabled", "notrun"):
        return replace(
            case, status="skipped", attempts=0, reason=why_not or "the test gave no reason"
        )
    return case


def _seconds(text: str) -> float:
    try:
        seconds = float(text.replace(",", "") if "." in text else text)  # Surefire's 1,234.5
    except ValueError:
        return 0
    return round(seconds, 3) if 0 < seconds < _LONGEST_SECONDS else 0


def _trace(failure: "Element") -> str:
    return failure.findtext("stackTrace") or failure.text or ""


def _output(printers: list["Element"], failures: list["Element"]) -> Iterator[str]:
    """It ends with what says most, since a log's tail is shown in more places than the log."""
    texts = [each.findtext(name, "") for each in printers for name in ("system-out", "system-err")]
    for each in failures:
        message, trace = each.get("message", ""), _trace(each)
        is_in_trace = all(line.strip() in trace for line in message.splitlines()[:20])
        texts += [trace] if is_in_trace or (message == "Failed" and trace) else [trace, message]
    return (text.strip("\n").rstrip() for text in dict.fromkeys(texts) if text.strip())
