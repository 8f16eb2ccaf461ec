"""Cases that share a name: the attempts of one test, or several tests."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from tfci.integrations.reports.junit import Case, Report

_FAILING = ("failed", "timeout")


def distinct_cases(reports: Mapping[str, Report], *, step_passed: bool) -> list[Case]:
    """Of one step's reports, by their files' names. Each has a label of its own."""
    found: dict[str, list[tuple[str, Case]]] = {}
    for file, report in reports.items():
        groups: dict[tuple[str, str], list[Case]] = {}
        for case in report.cases:
            groups.setdefault((case.suite, case.label), []).append(case)
        for group in groups.values():
            is_one = len(group) > 1 and _are_attempts(group, report.runner, step_passed)
            for case in [_joined(group)] if is_one else group:
                found.setdefault(case.label, []).append((file, case))
    return [case for label in sorted(found) for case in _told_apart(found[label])]


def _are_attempts(group: list[Case], runner: str | None, step_passed: bool) -> bool:
    if runner == "pytest" and (group[-1].status in _FAILING or group[0].status not in _FAILING):
        return True  # it lists an error in a teardown apart, and an earlier attempt as if it passed
    if runner == "jest" or any(each.status not in _FAILING for each in group[:-1]):
        return False
    # Two parameterized tests of one class can both have a case named `[1] a`.
    return step_passed or runner == "go" or bool(re.search(r"::(?!\[\d+\])", group[0].label))


def _joined(group: list[Case]) -> Case:
    failed = [each for each in group if each.status in _FAILING]
    last = group[-1]
    status = last.status
    if failed:
        status = "flaky" if last.status == "passed" else failed[-1].status
    return replace(
        last,
        status=status,
        seconds=round(sum(each.seconds for each in group), 3),
        attempts=sum(each.attempts for each in group),
        reason=last.reason if status == "skipped" else None,
        message="\n".join(dict.fromkeys(each.message for each in failed)),
        output="\n".join(each.output for each in failed),
    )


def _told_apart(namesakes: list[tuple[str, Case]]) -> Iterator[Case]:
    files, suites = {file for file, _ in namesakes}, {case.suite for _, case in namesakes}
    seen: Counter[str] = Counter()
    for file, case in namesakes:
        places = [file] * (len(files) > 1) + [case.suite] * (len(suites) > 1)
        label = case.label + (f" (in {', '.join(places)})" if places else "")
        seen[label] += 1
        yield replace(case, label=f"{label} (#{seen[label]})" if seen[label] > 1 else label)
