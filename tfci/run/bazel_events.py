"""What one Bazel call did, read from its build events.

Only the fields named here are taken: the events also hold the caller's whole environment.
"""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from tfci.model.record import RUNS_TESTS, RemoteUse, TestStatus
from tfci.model.signature import COLOUR

_TEST_STATUSES: dict[str, TestStatus] = {
    "PASSED": "passed",
    "FLAKY": "flaky",
    "TIMEOUT": "timeout",
    "FAILED": "failed",
    "REMOTE_FAILURE": "failed",
    "FAILED_TO_BUILD": "failed_to_build",
}
_MOST_CONSOLE_ERRORS = 1000
_MOST_OTHER_ERRORS = 10
# With the lines of a Starlark traceback after it.
_ERROR = re.compile(r"(?m)^ERROR: (.*(?:\n(?:[ \t]|Error).*){0,20})")


@dataclass
class Test:
    status: TestStatus = "skipped"  # until an event says that it ran
    seconds: float = 0
    attempts: int = 0
    cached: bool = False
    log: Path | None = None  # of the last attempt that failed
    reports: list[Path | None] = field(default_factory=list)  # the XML of each attempt


@dataclass
class FailedAction:
    label: str | None
    message: str
    output: Path | None


@dataclass
class Call:
    command: str | None = None
    version: str | None = None
    targets: list[str] = field(default_factory=list)
    exit_code: int | None = None
    actions: dict[str, int] = field(default_factory=dict)
    tests: dict[str, Test] = field(default_factory=dict)
    failed_actions: list[FailedAction] = field(default_factory=list)
    console_errors: list[str] = field(default_factory=list)
    rc_files: list[Path] = field(default_factory=list)
    remote: list[RemoteUse] = field(default_factory=list)
    complete: bool = False

    def errors_beside_actions(self) -> list[str]:
        """Such as a broken BUILD file, for which only Bazel's console has the details."""
        known = ["Build did NOT complete", *(action.message for action in self.failed_actions)]
        others = [line for line in self.console_errors if not any(each in line for each in known)]
        return others[:_MOST_OTHER_ERRORS] if self.exit_code != 0 else []


def read_events(lines: Iterable[bytes]) -> Call:
    call = Call()
    for line in lines:
        try:
            event = json.loads(line)
            ((kind, identity),) = event["id"].items()
            _apply(call, kind, identity, event)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            continue  # Bazel was killed in the middle of a line, or is still writing it
    return call


def _apply(call: Call, kind: str, identity: dict[str, Any], event: dict[str, Any]) -> None:
    call.complete = call.complete or event.get("lastMessage", False)
    label = identity.get("label")
    if kind == "started":
        call.command = event["started"]["command"]
        call.version = event["started"]["buildToolVersion"]
    elif kind == "unstructuredCommandLine":
        sources = (re.fullmatch(r"--rc_source=(/.*)", word) for word in event[kind]["args"])
        call.rc_files = [Path(os.path.normpath(source[1])) for source in sources if source]
    elif kind == "optionsParsed":
        call.remote = _remote_uses(event[kind].get("cmdLine", []))
    elif kind == "pattern":
        call.targets += identity["pattern"]
    elif kind == "progress":
        _note_console(call, event["progress"].get("stderr", ""))
    elif kind == "targetConfigured" and call.command in RUNS_TESTS:
        if "testSize" in event["configured"]:
            call.tests.setdefault(identity["label"], Test())
    elif kind == "targetCompleted" and label in call.tests and "completed" in event:
        if not event["completed"].get("success"):
            call.tests[identity["label"]].status = "failed_to_build"
    elif kind == "actionCompleted" and not event["action"].get("success"):
        action = event["action"]
        message = action.get("failureDetail", {}).get("message") or f"{action['type']} failed"
        output = _local_file(action.get("stderr") or action.get("stdout") or {})
        call.failed_actions.append(FailedAction(label, message.splitlines()[0], output))
    elif kind == "testResult":
        _note_attempt(call.tests.setdefault(identity["label"], Test()), event["testResult"])
    elif kind == "testSummary" and "testSummary" in event:
        # FLAKY shows only here.
        status = _TEST_STATUSES.get(event["testSummary"].get("overallStatus"), "skipped")
        call.tests.setdefault(identity["label"], Test()).status = status
    elif kind == "buildFinished":
        call.exit_code = int(event["finished"]["exitCode"].get("code", 0))
    elif kind == "buildMetrics":
        counts = event["buildMetrics"]["actionSummary"].get("runnerCount", [])
        call.actions = {each["name"]: int(each.get("count", 0)) for each in counts}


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


def _note_console(call: Call, text: str) -> None:
    if len(call.console_errors) < _MOST_CONSOLE_ERRORS:
        call.console_errors += _ERROR.findall(COLOUR.sub("", text))


def _note_attempt(test: Test, result: dict[str, Any]) -> None:
    cached = result.get("cachedLocally") or result.get("executionInfo", {}).get("cachedRemotely")
    test.cached = bool(cached) and (test.cached or test.attempts == 0)
    test.attempts += 1
    test.seconds += int(result.get("testAttemptDurationMillis", 0)) / 1000
    status = _TEST_STATUSES.get(result.get("status", ""), "skipped")
    outputs = {file["name"]: _local_file(file) for file in result.get("testActionOutput", [])}
    test.reports.append(outputs.get("test.xml"))
    if status in ("failed", "timeout"):
        # The summary has the last word, but an interrupted call may never send it.
        test.status = status
        test.log = outputs.get("test.log")


def _local_file(file: dict[str, str]) -> Path | None:
    uri = file.get("uri", "")
    return Path(unquote(uri.removeprefix("file://"))) if uri.startswith("file://") else None
