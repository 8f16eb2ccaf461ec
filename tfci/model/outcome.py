"""How a run ended, reduced to what a faithful replay has in common with it."""

from typing import Literal

from msgspec import Struct

from tfci.model.record import Record, StepResult, TestResult
from tfci.model.signature import signature
from tfci.util.fingerprint import fingerprint

_MOST_FAILURES = 20


class FailedTest(Struct, frozen=True, kw_only=True):
    label: str
    status: Literal["failed", "timeout"] = "failed"
    how: str | None = None  # a signature; None if its log is not known


class Outcome(Struct, frozen=True, kw_only=True):
    status: Literal["passed", "failed"]
    step: str | None = None  # None if only one Bazel call's result is known
    exit_code: int | None = None
    limit_hit: Literal["time", "memory"] | None = None
    how: str | None = None  # a signature of the build errors, or else of the step's last words
    tests: tuple[FailedTest, ...] = ()  # the first few by label
    test_count: int = 0
    artifacts: str | None = None  # a hash of their names and hashes, if it passed


def failed_step(record: Record) -> StepResult | None:
    return next((step for step in record.steps if step.status == "failed"), None)


def outcome_of(record: Record) -> Outcome | None:
    """None unless the run got as far as passing or failing."""
    if record.status == "passed":
        hashes = sorted((each.name, each.sha256) for each in record.artifacts)
        return Outcome(status="passed", artifacts=fingerprint(hashes) if hashes else None)
    step = failed_step(record)
    if record.status != "failed" or step is None:
        return None
    if step.limit_hit:
        # How far it got before the limit is chance.
        return Outcome(status="failed", step=step.name, limit_hit=step.limit_hit)
    failed = sorted(_failed_results(record, step.name), key=lambda test: test.label)
    return Outcome(
        status="failed",
        step=step.name,
        exit_code=step.exit_code,
        how=_how(record, step, has_failed_tests=bool(failed)),
        tests=tuple(map(_failure, failed[:_MOST_FAILURES])),
        test_count=len(failed),
    )


def failed_tests(record: Record, step: str) -> list[FailedTest]:
    return [*map(_failure, _failed_results(record, step))]


def _failed_results(record: Record, step: str) -> list[TestResult]:
    return [test for test in last_results(record, step) if test.status in ("failed", "timeout")]


def _failure(test: TestResult) -> FailedTest:
    if test.status == "timeout":
        return FailedTest(label=test.label, status="timeout")
    return FailedTest(label=test.label, how=signature(test.log.tail) if test.log else None)


def failure_of(tests: list[FailedTest]) -> Outcome:
    first_few = sorted(tests, key=lambda test: test.label)[:_MOST_FAILURES]
    return Outcome(status="failed", tests=tuple(first_few), test_count=len(tests))


def last_results(record: Record, step: str) -> list[TestResult]:
    """A script may run a test twice."""
    return list({test.label: test for test in record.tests if test.step == step}.values())


def _how(record: Record, step: StepResult, has_failed_tests: bool) -> str | None:
    errors = [error for error in record.build_errors if error.step == step.name]
    # Not their labels: which users of a broken header Bazel tries first is a race.
    logs = [error.log.tail if error.log else error.message for error in errors if error.label]
    if not logs and not has_failed_tests:
        logs = [error.message for error in errors]
        if not logs:
            return None if step.tail is None else signature(step.tail)
    return fingerprint(sorted(set(map(signature, logs))))[:8]
