"""Finding the JUnit reports that each step of a job wrote, and turning them into results."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tfci.integrations.reports.junit import Case, read_cases
from tfci.model.record import TestResult
from tfci.store.kept_logs import LONGEST_REASON, KeptLogs
from tfci.util.masking import Secrets

MAX_REPORT_MB = 100


class Reports:
    def __init__(
        self,
        globs: Sequence[str],
        folders: Sequence[Path],
        logs: KeptLogs,
        secrets: Secrets,
        warn: Callable[[str], None],
    ) -> None:
        self._globs = globs
        self._folders = folders
        self._logs = logs
        self._mask = secrets.mask
        self._warn = warn
        # What is there already is an earlier run's.
        self._seen = {path: _stamp(path) for _, _, path in self._matches()}
        self.unmatched = list(globs)
        self.tests: list[TestResult] = []

    def collect(self, step: str) -> None:
        for glob, name, path in self._matches():
            if self._seen.get(path) != _stamp(path):
                self._seen[path] = _stamp(path)
                self.unmatched = [each for each in self.unmatched if each != glob]
                self.tests += [self._result(case, step) for case in self._read(name, path)]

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
            self._warn(f"the tests in {name} are not counted: {problem}. Check `reports`.")
            return []

    def _result(self, case: Case, step: str) -> TestResult:
        return TestResult(
            label=self._mask(case.label),
            status=case.status,
            step=step,
            seconds=case.seconds,
            attempts=case.attempts,
            reason=case.reason and self._mask(case.reason)[:LONGEST_REASON],
            log=self._logs.keep(f"{case.output}\n".encode()) if case.output else None,
        )


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns
