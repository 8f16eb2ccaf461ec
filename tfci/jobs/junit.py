"""Results as JUnit XML: a suite for each run, with a case for each step and each Bazel test."""

import re
from collections import Counter
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tfci.jobs.results import CellResult
from tfci.model.phrases import message_and_tail
from tfci.model.record import Record
from tfci.run.recipes import repro_line
from tfci.util.plain_text import without_codes

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_ELEMENTS = {"passed": None, "flaky": None, "skipped": "skipped", "waiting": "skipped"}
_ELEMENTS |= {"error": "error", "interrupted": "error", "running": "error"}
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(name: str, results: Iterable[CellResult]) -> str:
    top = Element("testsuites", name=name)
    top.extend(map(_suite, results))
    _count(top)
    indent(top)
    text = tostring(top, "unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{_NOT_XML.sub("", text)}\n'


def _suite(result: CellResult) -> Element:
    suite, record = Element("testsuite", name=result.cell.name), result.record
    if record:
        _add_run(suite, record)
    # The cell's own trouble, such as an engine that is down or a file that it did not make.
    if result.status != "passed" and not any(
        step.fails_the_job for step in (record.steps if record else ())
    ):
        _add_case(suite, "cell", result.status, 0, result.note, None)
    _count(suite)
    return suite


def _add_run(suite: Element, record: Record) -> None:
    suite.attrib |= {"time": str(record.seconds or 0), "timestamp": record.started[:19]}
    properties = SubElement(suite, "properties")
    facts = {"run": record.id, "TFCI": ",".join(record.envs), "repro": repro_line(record)}
    for name, value in facts.items():
        SubElement(properties, "property", name=name, value=value)
    for step in record.steps:
        why = f"hit its {step.limit_hit} limit" if step.limit_hit else f"exit code {step.exit_code}"
        why = why if step.limit_hit or step.exit_code else "it did not run to its end"
        details = step.tail and f"{message_and_tail(step)}\n\n{repro_line(record)}"
        status = step.status
        if status == "failed" and not step.fails_the_job:  # a reader would call the run failed
            status, why = "skipped", f"it failed, which continue_on_error allows: {why}"
        _add_case(suite, step.name, status, step.seconds or 0, why, details)
    for test in record.tests:
        why = test.reason or test.status.replace("_", " ")
        _add_case(
            suite,
            test.label,
            test.status,
            test.seconds,
            why,
            message_and_tail(test.log) if test.log else None,
        )


def _add_case(
    suite: Element, name: str, status: str, seconds: float, why: str, details: str | None
) -> None:
    case = SubElement(
        suite, "testcase", classname=suite.attrib["name"], name=name, time=str(seconds)
    )
    if tag := _ELEMENTS.get(status, "failure"):
        SubElement(case, tag, message=without_codes(why)).text = details and without_codes(details)


def _count(element: Element) -> None:
    tags = Counter(each.tag for each in element.iter())
    element.set("tests", str(tags["testcase"]))
    element.attrib |= {name: str(tags[tag]) for name, tag in _COUNTED.items()}
