"""What one Bazel call did, read from its build events.

Only the fields named here are taken: the events also hold the caller's whole environment.
"""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from msgspec import Struct

from tfci.integrations.bazel.narrowing import RUNS_TESTS
from tfci.model.record import RemoteUse, TestStatus
from tfci.util.plain_text import without_codes

_TEST_STATUSES: dict[str, TestStatus] = {
    "PASSED": "passed",
    "FLAKY": "flaky",
    "TIMEOUT": "timeout",
    "FAILED": "failed",
    "REMOTE_FAILURE": "failed",
    "FAILED_TO_BUILD": "failed_to_build",
}
MAX_EVENT_MB = 64
_MOST_CONSOLE_ERRORS = 1000
_MOST_OTHER_ERRORS = 10
# With the lines of a Starlark traceback after it.
_ERROR = re.compile(r"(?m)^(?:\([\d:. -]+\) )?ERROR: (.*(?:\n(?:[ \t]|Error).*){0,20})")


class TestEvents(Struct):
    status: TestStatus = "skipped"  # until an event says that it ran
    seconds: float = 0
    attempts: int = 0
    cached: bool = False
    is_lost: bool = False  # to a remote service that failed
    log: Path | None = None  # of the last attempt that failed
    reports: list[Path | None] = []  # the XML of each attempt


class FailedAction(Struct, frozen=True):
    label: str | None
    message: str
    output: Path | None


class CallEvents(Struct):
    command: str | None = None
    version: str | None = None
    targets: list[str] = []
    exit_code: int | None = None
    actions: dict[str, int] = {}
    tests: dict[str, TestEvents] = {}
    failed_actions: list[FailedAction] = []
    console_errors: list[str] = []
    rc_files: list[Path] = []
    remote: list[RemoteUse] = []
    complete: bool = False

    def errors_beside_actions(self) -> list[str]:
        """Such as a broken BUILD file, for which only Bazel's console has the details."""
        known = ["Build did NOT complete", *(action.message for action in self.failed_actions)]
        others = [line for line in self.console_errors if not any(each in line for each in known)]
        return others[:_MOST_OTHER_ERRORS] if self.exit_code != 0 else []


def read_events(file: IO[bytes]) -> CallEvents:
    call = CallEvents()
    # The pieces of a longer line do not parse.
    while line := file.readline(MAX_EVENT_MB << 20):
        try:
            event = json.loads(line)
            ((kind, identity),) = event["id"].items()
            _apply(call, kind, identity, event)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            continue  # Bazel was killed in the middle of a line, or is still writing it
    return call


def _text(value: object) -> str:
    """A step can write any events, and a record has to stay one that tfci can open."""
    if not isinstance(value, str):
        raise TypeError
    value.encode()  # refuses half of a surrogate pair
    return value


def _apply(call: CallEvents, kind: str, identity: dict[str, Any], event: dict[str, Any]) -> None:
    call.complete = call.complete or event.get("lastMessage") is True
    label = _text(identity.get("label", ""))
    if kind == "started":
        call.command = _text(event["started"]["command"])
        call.version = _text(event["started"]["buildToolVersion"])
    elif kind == "unstructuredCommandLine":
        sources = (
            re.fullmatch(r"--rc_source=(/[^\0]*)", _text(word)) for word in event[kind]["args"]
        )
        call.rc_files = [Path(os.path.normpath(source[1])) for source in sources if source]
    elif kind == "optionsParsed":
        call.remote = _remote_uses(event[kind].get("cmdLine", []))
    elif kind == "pattern":
        call.targets += [*map(_text, identity["pattern"])]
    elif kind == "progress":
        _note_console(call, _text(event["progress"].get("stderr", "")))
    elif kind == "targetConfigured" and call.command in RUNS_TESTS:
        if "testSize" in event["configured"]:
            call.tests.setdefault(label, TestEvents())
    elif kind == "targetCompleted" and label in call.tests and "completed" in event:
        if not event["completed"].get("success"):
            call.tests[label].status = "failed_to_build"
    elif kind == "actionCompleted" and not event["action"].get("success"):
        action = event["action"]
        message = action.get("failureDetail", {}).get("message") or f"{action['type']} failed"
        output = _local_file(action.get("stderr") or action.get("stdout") or {})
        call.failed_actions.append(
            FailedAction(label or None, _text(message).splitlines()[0], output)
        )
    elif kind == "testResult":
        _note_attempt(call.tests.setdefault(label, TestEvents()), event["testResult"])
    elif kind == "testSummary" and "testSummary" in event:
        # FLAKY shows only here. INCOMPLETE, after an attempt that failed, does not undo that.
        test, overall = call.tests.setdefault(label, TestEvents()), event[kind].get("overallStatus")
        test.status = _TEST_STATUSES.get(overall, test.status)
        test.is_lost = overall == "REMOTE_FAILURE"
    elif kind == "buildFinished":
        call.exit_code = int(event["finished"]["exitCode"].get("code", 0))
    elif kind == "buildMetrics":
        counts = event["buildMetrics"]["actionSummary"].get("runnerCount", [])
        call.actions = {_text(each["name"]): int(each.get("count", 0)) for each in counts}


def _remote_uses(options: Iterable[str]) -> list[RemoteUse]:
    last: dict[str, str] = {}
    for option in options:
        name, equals, value = option.removeprefix("--").partition("=")
        if not equals:
            name, value = (name[2:], "false") if name.startswith("no") else (name, "true")
        last[name] = value
    has_cache = last.get("remote_cache") or last.get("remote_executor")
    uploads = last.get("remote_upload_local_results", "true").lower() in ("true", "yes", "1")
    uses: dict[RemoteUse, object] = {
        "execution": last.get("remote_executor"),
        "cache_writes": has_cache and uploads,
        "event_upload": last.get("bes_backend"),
    }
    return [use for use, asked in uses.items() if asked]


def _note_console(call: CallEvents, text: str) -> None:
    if len(call.console_errors) < _MOST_CONSOLE_ERRORS:
        call.console_errors += _ERROR.findall(without_codes(text).replace("\r", ""))


def _note_attempt(test: TestEvents, result: dict[str, Any]) -> None:
    cached = result.get("cachedLocally") or result.get("executionInfo", {}).get("cachedRemotely")
    test.cached = bool(cached) and (test.cached or test.attempts == 0)
    test.attempts += 1
    test.seconds += min(abs(int(result.get("testAttemptDurationMillis", 0))), 2**53) / 1000
    status = _TEST_STATUSES.get(result.get("status", ""), "skipped")
    outputs = {file["name"]: _local_file(file) for file in result.get("testActionOutput", [])}
    test.reports.append(outputs.get("test.xml"))
    if status in ("failed", "timeout"):
        # The summary has the last word, but an interrupted call may never send it.
        test.status = status
        test.log = outputs.get("test.log")


def _local_file(file: dict[str, str]) -> Path | None:
    scheme, _, path = unquote(_text(file.get("uri", ""))).partition("://")
    return Path(path) if scheme == "file" and "\0" not in path else None
