"""Turning a run's build-event files into masked results, and deleting the raw files."""

import re
from collections.abc import Sequence
from pathlib import Path

from tfci.model.masking import Secrets
from tfci.model.record import BazelCall, BuildError, Log, TestResult
from tfci.run.bazel_events import Call, read_events
from tfci.store.logs import read_end, tail
from tfci.store.runs import RunFolder

MAX_LOG_MB = 10
_TEST_LOG_PREAMBLE = re.compile(rb"\Aexec \$\{PAGER.*\nExecuting tests from .*\n-+\n")

# The exit codes that blame a cache, an executor, a download or the machine, and not the code.
INFRASTRUCTURE_EXIT_CODES = (32, 34, 36, 37, 38, 39, 45, 48)


class BazelResults:
    def __init__(
        self, events: Path, readable: Sequence[Path], run: RunFolder, secrets: Secrets
    ) -> None:
        """Events can name any file, so logs are taken only from the `readable` folders."""
        self._events = events
        self._readable = readable
        self._run = run
        self._secrets = secrets
        self._logs_kept = 0
        self.calls: list[BazelCall] = []
        self.tests: list[TestResult] = []
        self.build_errors: list[BuildError] = []

    def serve_waiting_shim(self, step: str) -> None:
        """bazel.sh waits for this before a call that could overwrite an earlier one's logs."""
        waiting = self._events / "waiting"
        if waiting.exists():
            self.collect(step, unfinished_too=False)
            waiting.unlink(missing_ok=True)

    def collect(self, step: str, *, unfinished_too: bool = True) -> None:
        for path in sorted(self._events.glob("*.json"), key=lambda path: path.stem.zfill(9)):
            with path.open("rb") as lines:
                call = read_events(lines)
            if call.complete or unfinished_too:
                path.unlink()
                self._add(call, step)

    def _add(self, call: Call, step: str) -> None:
        mask = self._secrets.mask
        self.calls.append(
            BazelCall(
                step=step,
                command=call.command,
                version=call.version,
                targets=tuple(map(mask, call.targets)),
                exit_code=call.exit_code,
                actions=call.actions,
            )
        )
        self.tests += [
            TestResult(
                label=mask(label),
                status=test.status,
                step=step,
                seconds=round(test.seconds, 3),
                attempts=test.attempts,
                cached=test.cached,
                log=self._keep_log(test.log),
            )
            for label, test in sorted(call.tests.items())
        ]
        self.build_errors += [
            BuildError(
                label=action.label and mask(action.label),
                message=mask(action.message),
                step=step,
                log=self._keep_log(action.output),
            )
            for action in call.failed_actions
        ]
        if other_errors := call.errors_beside_actions():
            message = mask("\n".join(other_errors))
            self.build_errors.append(BuildError(label=None, message=message, step=step))

    def _keep_log(self, path: Path | None) -> Log | None:
        if path is None or not path.is_file():
            return None
        if not any(path.resolve().is_relative_to(folder) for folder in self._readable):
            return None
        text = self._secrets.stream().feed(read_end(path, MAX_LOG_MB << 20), last=True)
        self._logs_kept += 1
        name = f"logs/{self._logs_kept}.log"
        (self._run.path / "logs").mkdir(exist_ok=True)
        (self._run.path / name).write_bytes(text)
        return Log(file=name, tail=tail(_TEST_LOG_PREAMBLE.sub(b"", text)))
