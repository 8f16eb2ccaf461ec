"""Tests that skipped themselves. To Bazel they passed, and only their XML reports say more."""

from collections.abc import Iterable
from xml.etree import ElementTree

_NO_REASON = "the test gave no reason"


def skip_reason(reports: Iterable[bytes]) -> str | None:
    """The first reason in these JUnit reports, or None if any of their cases ran."""
    reasons = []
    for report in reports:
        try:
            cases = ElementTree.fromstring(report).iter("testcase")
        except (ElementTree.ParseError, LookupError, ValueError):
            return None
        for case in cases:
            skipped = case.find("skipped")
            if skipped is None:
                return None
            reasons.append((skipped.get("message") or skipped.text or "").strip())
    return next(filter(None, reasons), _NO_REASON) if reasons else None
