"""The output of `go test -json` as a report, since Go itself writes no JUnit XML."""

from collections import defaultdict

import msgspec

from tfci.integrations.reports.junit import Case, Report
from tfci.model.record import TestStatus

_ENDINGS: dict[str, TestStatus] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_BOOKKEEPING = ("=== RUN", "=== PAUSE", "=== CONT", "=== NAME", "--- SKIP")


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    elapsed: float = 0
    output: str = ""
    import_path: str = ""  # in place of `package`, for the compiler's output
    failed_build: str = ""


def read_events(text: bytes) -> Report:
    """Raises ValueError. A package that fails with no failed test counts as one."""
    try:
        events = [msgspec.json.decode(x, type=_Event) for x in text.splitlines() if x[:1] == b"{"]
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("it is neither XML nor the output of `go test -json`") from None
    report, failed = Report("go"), set()
    outputs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for event in events:
        key = event.package or event.import_path, event.test
        if event.action not in _ENDINGS:
            outputs[key] += [] if event.output.lstrip().startswith(_BOOKKEEPING) else [event.output]
            continue
        said = [*outputs.get((event.failed_build, ""), ()), *outputs.pop(key, ())]
        unfinished = [] if event.test else [each for each in outputs if each[0] == event.package]
        for each in unfinished:  # as after a panic, or Go's own time limit
            report.cases.append(_case(each, "failed", 0, [*outputs.pop(each), *said]))
        if event.test or (event.action == "fail" and not unfinished and key[0] not in failed):
            report.cases.append(_case(key, _ENDINGS[event.action], event.elapsed, said))
        failed |= {event.package} if event.action == "fail" else set()
    return report


def _case(key: tuple[str, str], status: TestStatus, seconds: float, said: list[str]) -> Case:
    text = "".join(said).strip()
    return Case(
        label="::".join(filter(None, key)),
        status=status,
        suite=key[0],
        seconds=min(max(seconds, 0), 1e9),
        attempts=int(status != "skipped"),
        reason=(text or None) if status == "skipped" else None,
        output=text if status == "failed" else "",
    )
