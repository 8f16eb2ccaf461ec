"""Finding the JUnit reports that each step of a job wrote, and turning them into results."""

import os
from collections.abc import Iterator
from pathlib import Path

from tfci.integrations.base import Integration, StepWatcher
from tfci.integrations.reports.junit import Case, read_cases
from tfci.model.plan import Plan
from tfci.model.record import TestResult
from tfci.store.kept_logs import LONGEST_REASON

MAX_REPORT_MB = 100


class _ReportsWatcher(StepWatcher):
    def __post_init__(self) -> None:
        self._globs = [*map(self.recorder.secrets.refill, self.recorder.record.report_globs)]
        self._folders = self.sandbox.slot.output, self.sandbox.request.root
        # What is there already is an earlier run's.
        self._seen = {path: _stamp(path) for _, _, path in self._matches()}
        self._matched: set[str] = set()

    def step_ended(self, step: str) -> None:
        tests = []
        for glob, name, path in self._matches():
            if self._seen.get(path) != _stamp(path):
                self._seen[path] = _stamp(path)
                self._matched.add(glob)
                tests += [self._result(case, step) for case in self._read(name, path)]
        self.recorder.add_tests(tests)

    def steps_ended(self, *, passed: bool) -> None:
        for glob in (each for each in self._globs if passed and each not in self._matched):
            self.recorder.warn(f"no step wrote a report that matches '{glob}'.")

    def _matches(self) -> Iterator[tuple[str, Path, Path]]:
        for folder, glob in ((folder, glob) for folder in self._folders for glob in self._globs):
            for path in sorted(folder.glob(glob)):
                # A step could link to any file of this machine.
                if path.is_file() and Path(os.path.realpath(path)).is_relative_to(folder):
                    yield glob, path.relative_to(folder), path

    def _read(self, name: Path, path: Path) -> list[Case]:
        try:
            if path.stat().st_size > MAX_REPORT_MB << 20:
                raise ValueError(f"it has more than {MAX_REPORT_MB} MB")
            return read_cases(path.read_bytes())
        except ValueError as problem:
            self.recorder.warn(f"the tests in {name} are not counted: {problem}. Check `reports`.")
            return []

    def _result(self, case: Case, step: str) -> TestResult:
        return TestResult(
            label=self.recorder.secrets.mask(case.label),
            status=case.status,
            step=step,
            seconds=case.seconds,
            attempts=case.attempts,
            reason=case.reason and self.recorder.secrets.mask(case.reason)[:LONGEST_REASON],
            log=self.recorder.logs.keep(f"{case.output}\n".encode()) if case.output else None,
        )


class Reports(Integration):
    watcher = _ReportsWatcher

    def by_products(self, plan: Plan) -> tuple[str, ...]:
        return plan.report_globs


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns
