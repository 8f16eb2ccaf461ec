"""Finding the JUnit reports that each step of a job wrote, and turning them into results."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfci.integrations.base import Integration, StepWatcher
from tfci.integrations.reports import failed_tests
from tfci.integrations.reports.go_events import read_events
from tfci.integrations.reports.junit import UNFINISHED, Case, Report, read_report
from tfci.model.configured import Step
from tfci.model.plan import Plan
from tfci.model.record import Record, StepResult, TestResult
from tfci.sandbox.base import Sandbox
from tfci.store.kept_logs import LONGEST_REASON

MAX_REPORT_MB = 100


class _ReportsWatcher(StepWatcher):
    def __post_init__(self) -> None:
        self._globs = [*map(self.recorder.secrets.refill, self.recorder.record.report_globs)]
        self._folders = self.sandbox.slot.output, self.sandbox.request.root
        # What is there already is an earlier run's.
        self._seen = {path: _stamp(path) for _, _, path in self._matches()}
        self._matched: set[str] = set()

    def step_ended(self, step: StepResult) -> None:
        reports = {}
        for glob, name, path in self._matches():
            if self._seen.get(path) != _stamp(path):
                self._seen[path] = _stamp(path)
                self._matched.add(glob)
                reports[str(path if str(name) in reports else name)] = self._read(name, path)
        if reports:
            from tfci.integrations.reports.namesakes import distinct_cases

            cases = distinct_cases(reports, step_passed=step.exit_code == 0)
            self.recorder.add_tests([self._result(case, step) for case in cases])

    def steps_ended(self, *, passed: bool) -> None:
        for glob in (each for each in self._globs if passed and each not in self._matched):
            self.recorder.warn(f"no step wrote a report that matches '{glob}'.")

    def _matches(self) -> Iterator[tuple[str, Path, Path]]:
        for folder, glob in ((folder, glob) for folder in self._folders for glob in self._globs):
            for path in sorted(folder.glob(glob)):
                # A step could link to any file of this machine.
                if path.is_file() and Path(os.path.realpath(path)).is_relative_to(folder):
                    yield glob, path.relative_to(folder), path

    def _read(self, name: Path, path: Path) -> Report:
        try:
            if path.stat().st_size > MAX_REPORT_MB << 20:
                raise ValueError(f"it has more than {MAX_REPORT_MB} MB")
            text = path.read_bytes()
            report = read_events(text) if text.startswith(b"{") else read_report(text)
        except ValueError as problem:
            self.recorder.warn(f"the tests in {name} are not counted: {problem}. Check `reports`.")
            return Report(None)
        for note in report.notes:
            self.recorder.warn(f"{name}: {note}.")
        return report

    def _result(self, case: Case, step: StepResult) -> TestResult:
        mask, logs = self.recorder.secrets.mask, self.recorder.logs
        was_hanging = case.label.startswith(UNFINISHED) and step.limit_hit == "time"
        return TestResult(
            label=mask(case.label),
            status="timeout" if was_hanging else case.status,
            step=step.name,
            seconds=case.seconds,
            attempts=case.attempts,
            reason=case.reason and mask(case.reason)[:LONGEST_REASON],
            log=logs.keep(f"{case.output}\n".encode(), message=case.message)
            if case.output
            else None,
        )


class Reports(Integration):
    watcher = _ReportsWatcher

    def by_products(self, plan: Plan) -> tuple[str, ...]:
        return plan.report_globs

    def edit_variables(
        self, variables: dict[str, str], plan: Plan, step: Step, sandbox: Sandbox
    ) -> None:
        for each in plan.narrowed_to:
            if each.step == step.name:
                variables |= failed_tests.variables_for(
                    each.patterns, sandbox.request.root / step.working_directory
                )

    def to_recipe(self, plan: Plan) -> dict[str, Any]:
        found = tuple(failed_tests.narrowings(plan)) if isinstance(plan, Record) else ()
        return {"failed_only": found} if found else {}


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns
