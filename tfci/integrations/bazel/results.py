"""Turning a run's build-event files into masked results, and deleting the raw files."""

import io
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tfci.model.record import BazelCall, BuildError, Log, TestResult
from tfci.store.kept_logs import LONGEST_REASON, MAX_LOG_MB, KeptLogs
from tfci.store.logs import read_end
from tfci.util.masking import Secrets

if TYPE_CHECKING:
    from tfci.integrations.bazel.events import CallEvents, TestEvents

_PREAMBLE = re.compile(rb"\Aexec \$\{PAGER.*\nExecuting tests from .*\n-+\n")


class BazelResults:
    def __init__(
        self, events: Path, readable: Sequence[Path], logs: KeptLogs, secrets: Secrets
    ) -> None:
        """Events can name any file, so logs are taken only from the `readable` folders."""
        # A descriptor, since a step could swap the folder for a link to any other.
        self._events = os.open(events, os.O_RDONLY | os.O_DIRECTORY)
        self._readable = readable
        self._logs = logs
        self._secrets = secrets
        self.calls: list[BazelCall] = []
        self.tests: list[TestResult] = []
        self.build_errors: list[BuildError] = []
        self.rc_files: set[Path] = set()
        self.lost_tests = False  # whether a remote service is why the last call's tests failed

    def close(self) -> None:
        os.close(self._events)

    def serve_waiting_shim(self, step: str) -> None:
        """bazel.sh waits for this before a call that could overwrite an earlier one's logs."""
        if os.access("1.json", os.F_OK, dir_fd=self._events):
            # While Bazel works, this costs no time.
            import tfci.integrations.bazel.events
            import tfci.integrations.bazel.skips  # noqa: F401
        if os.access("waiting", os.F_OK, dir_fd=self._events):
            self.collect(step, unfinished_too=False)
            with suppress(FileNotFoundError):
                os.unlink("waiting", dir_fd=self._events)

    def collect(self, step: str, *, unfinished_too: bool = True) -> None:
        listed = os.listdir(self._events)  # noqa: PTH208 (a descriptor)
        names = [name for name in listed if re.fullmatch(r"\d+\.json", name)]
        for name in sorted(names, key=lambda name: name.zfill(20)):
            from tfci.integrations.bazel.events import read_events

            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with os.fdopen(os.open(name, flags, dir_fd=self._events), "rb") as lines:
                call = read_events(lines)
            if call.complete or unfinished_too:
                os.unlink(name, dir_fd=self._events)
                self._add(call, step)

    def _add(self, call: "CallEvents", step: str) -> None:
        mask = self._secrets.mask
        self.calls.append(
            BazelCall(
                step=step,
                command=call.command,
                version=call.version and self._secrets.without_short_ones().mask(call.version),
                targets=tuple(map(mask, call.targets)),
                exit_code=call.exit_code,
                actions=call.actions,
                remote=tuple(call.remote),
            )
        )
        self.rc_files.update(call.rc_files)
        failed = [
            test
            for test in call.tests.values()
            if test.status not in ("passed", "flaky", "skipped")
        ]
        self.lost_tests = bool(failed) and all(test.is_lost for test in failed)
        self.tests += [self._result(label, call.tests[label], step) for label in sorted(call.tests)]
        errors = [(each.label, each.message, each.output) for each in call.failed_actions]
        if other_errors := call.errors_beside_actions():
            errors.append((None, "\n".join(other_errors), None))
        for label, text, output in errors:
            log, message = self._keep_log(output), mask(text)
            self.build_errors.append(
                BuildError(
                    label=label and mask(label),
                    message=message,
                    step=step,
                    log=log,
                    excerpt=None if log else self._logs.excerpt(io.BytesIO(), message),
                )
            )

    def _result(self, label: str, test: "TestEvents", step: str) -> TestResult:
        from tfci.integrations.bazel.skips import skip_reason

        reports = (self._read(path) or b"" for path in test.reports)
        reason = skip_reason(reports) if test.status == "passed" else None
        return TestResult(
            label=self._secrets.mask(label),
            status="skipped" if reason else test.status,
            step=step,
            seconds=round(test.seconds, 3),
            attempts=test.attempts,
            cached=test.cached,
            reason=reason and self._secrets.mask(reason)[:LONGEST_REASON],
            log=self._keep_log(test.log),
        )

    def _read(self, path: Path | None) -> bytes | None:
        if path is None or not os.path.isfile(path):  # noqa: PTH113 (it never raises)
            return None
        if not any(path.resolve().is_relative_to(folder) for folder in self._readable):
            return None
        return read_end(path, MAX_LOG_MB << 20)

    def _keep_log(self, path: Path | None) -> Log | None:
        raw = self._read(path)
        return None if raw is None else self._logs.keep(raw, preamble=_PREAMBLE)
