"""Test results from a JUnit XML report, as pytest, ctest and most other runners write it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from tfci.model.record import TestStatus

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_LONGEST_SECONDS = 1e9
_FAILURES = ("failure", "error")
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_WORST_FIRST: list[TestStatus] = ["timeout", "failed", "flaky", "passed", "skipped"]


class Case(Struct, frozen=True):
    label: str
    status: TestStatus
    seconds: float
    attempts: int
    reason: str | None
    output: str  # of a failure


def read_cases(report: bytes) -> list[Case]:
    """Raises ValueError. Cases of one name count once, as the worst of them."""
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(report)
    except (ElementTree.ParseError, LookupError) as problem:
        raise ValueError(f"it is not well-formed XML ({problem})") from None
    if root.tag not in ("testsuites", "testsuite"):
        raise ValueError("it does not start with <testsuites> or <testsuite>")
    cases = sorted(map(_case, root.iter("testcase")), key=lambda c: -_WORST_FIRST.index(c.status))
    return sorted({case.label: case for case in cases}.values(), key=lambda case: case.label)


def _case(element: "Element") -> Case:
    # ctest gives the name twice.
    names = dict.fromkeys(filter(None, (element.get("classname"), element.get("name"))))
    failures = [child for child in element if child.tag in _FAILURES]
    retries = [child for child in element if child.tag in _RETRIES]
    skipped = element.find("skipped")
    status: TestStatus = "flaky" if retries else "passed"
    reason = None
    if failures:
        status = "timeout" if failures[0].get("message") == "Timeout" else "failed"
    elif skipped is not None or element.get("status") in ("disabled", "notrun"):
        said = "" if skipped is None else skipped.get("message") or skipped.text or ""
        status, reason = "skipped", said.strip() or "the test gave no reason"
    return Case(
        label="::".join(names) or "unnamed",
        status=status,
        seconds=_seconds(element.get("time", "")),
        attempts=0 if status == "skipped" else 1 + len(retries),
        reason=reason,
        output="\n".join(_output(element, failures or retries)) if failures or retries else "",
    )


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        return 0
    return round(seconds, 3) if 0 <= seconds < _LONGEST_SECONDS else 0


def _output(case: "Element", failures: list["Element"]) -> Iterator[str]:
    """Ends with what says most, since summaries and verdicts take a log's end."""
    printed = [case.findtext(stream, "") for stream in ("system-out", "system-err")]
    messages = [each.get("message", "") for each in failures if not (each.text or "").strip()]
    texts = (*messages, *printed, *(each.text or "" for each in failures))
    return (text.strip("\n") for text in texts if text.strip())
