"""How a run ended, reduced to what a faithful replay has in common with it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tfci.model.record import Excerpt, Record, Signature, StepResult, TestResult
from tfci.model.tail_signature import tail_signature
from tfci.util.fingerprint import fingerprint

_MOST_FAILURES = 20


class FailedTest(Struct, frozen=True, kw_only=True):
    label: str
    status: Literal["failed", "timeout"] = "failed"
    how: str | None = None  # a tail's signature, if the record has no excerpts
    message: str | None = None  # of its excerpt's signature


class Outcome(Struct, frozen=True, kw_only=True):
    status: Literal["passed", "failed"]
    step: str | None = None  # None if only one Bazel call's result is known
    exit_code: int | None = None
    limit_hit: Literal["time", "memory"] | None = None
    how: str | None = None  # of the tails of the build errors, or else of the step
    tests: tuple[FailedTest, ...] = ()  # the first few by label
    test_count: int = 0
    artifacts: str | None = None  # a hash of their names and hashes, if it passed
    signature: Signature | None = None  # of all its Failures
    skipped: int | None = None  # how many tests, if it passed
    other_failed_steps: dict[str, str] = {}  # beside `step`, each with a hash of how it failed


class Failure(Struct, frozen=True):
    """A failed test, a build error, or else the step."""

    kind: Literal["test", "build", "step"]
    name: str
    excerpt: Excerpt | None
    tail: str | None


def failed_step(record: Record) -> StepResult | None:
    return next((step for step in record.steps if step.fails_the_job), None)


def _other_failed_steps(record: Record) -> dict[str, str]:
    """Those that may fail, and those that ran after the job had failed."""
    found, first = {}, failed_step(record)
    for step in (each for each in record.steps if each.status == "failed" and each is not first):
        tests = [(test.label, test.status) for test in _failed_results(record, step.name)]
        message = step.excerpt.signature.message if step.excerpt else None
        found[step.name] = fingerprint(step.limit_hit or (step.exit_code, tests or message))[:8]
    return found


def failures_of(record: Record) -> list[Failure]:
    """Those whose messages say how the run failed. A test that timed out has none."""
    if (step := failed_step(record)) is None or step.limit_hit:
        return []
    tests = _failed_results(record, step.name)
    errors = [each for each in record.build_errors if each.step == step.name]
    found = [
        Failure("test", each.label, each.log.excerpt, each.log.tail)
        if each.log
        else Failure("test", each.label, None, None)
        for each in tests
        if each.status == "failed"
    ]
    for error in [each for each in errors if each.label] or ([] if tests else errors):
        excerpt, tail = (error.log.excerpt, error.log.tail) if error.log else (error.excerpt, None)
        found.append(Failure("build", error.label or "", excerpt, tail or error.message))
    return found if found or tests else [Failure("step", step.name, step.excerpt, step.tail)]


def failure_messages(record: Record) -> list[str]:
    """The lines of all its excerpts, with those of the step."""
    outputs: list[Failure | StepResult | None] = [*failures_of(record), failed_step(record)]
    return [line for each in outputs if each and each.excerpt for line in each.excerpt.lines]


def outcome_of(record: Record, *, by_tails: bool = False) -> Outcome | None:
    """None unless the run got as far as passing or failing."""
    if record.status == "passed":
        hashes = sorted((each.name, each.sha256) for each in record.artifacts)
        skipped = sum(each.status == "skipped" for each in record.tests)
        return Outcome(
            status="passed",
            artifacts=fingerprint(hashes) if hashes else None,
            skipped=skipped if record.tests and not record.narrowed_to else None,
            other_failed_steps=_other_failed_steps(record),
        )
    step = failed_step(record)
    if record.status != "failed" or step is None:
        return None
    if step.limit_hit:
        # How far it got before the limit is chance.
        return Outcome(status="failed", step=step.name, limit_hit=step.limit_hit)
    by_tails |= step.excerpt is None
    failed, failures = _failed_results(record, step.name), failures_of(record)
    timeouts = [each.label for each in failed if each.status == "timeout"]
    signature = None if by_tails else _combined(failures, timeouts)
    if signature and step.excerpt and failed and not record.bazel_calls:
        # A report can leave a failure out, as jest's does a file that cannot be loaded.
        context = fingerprint(signature.context, step.excerpt.signature.message)[:8]
        signature = replace(signature, context=context)
    return Outcome(
        status="failed",
        step=step.name,
        exit_code=step.exit_code,
        how=_of_the_tails(failures) if by_tails else None,
        tests=tuple(_failed_test(each, by_tails) for each in failed[:_MOST_FAILURES]),
        test_count=len(failed),
        signature=signature,
        other_failed_steps=_other_failed_steps(record),
    )


def _failed_results(record: Record, step: str) -> list[TestResult]:
    failed = (test for test in last_results(record, step) if test.status in ("failed", "timeout"))
    return sorted(failed, key=lambda test: test.label)


def _failed_test(test: TestResult, by_tails: bool) -> FailedTest:
    if test.status == "timeout":
        return FailedTest(label=test.label, status="timeout")
    if by_tails:
        return FailedTest(label=test.label, how=tail_signature(test.log.tail) if test.log else None)
    excerpt = test.log.excerpt if test.log else None
    return FailedTest(label=test.label, message=excerpt.signature.message if excerpt else None)


def failed_tests(record: Record, step: str, *, by_tails: bool) -> list[FailedTest]:
    return [_failed_test(each, by_tails) for each in _failed_results(record, step)]


def failure_of(tests: list[FailedTest]) -> Outcome:
    first_few = sorted(tests, key=lambda test: test.label)[:_MOST_FAILURES]
    return Outcome(status="failed", tests=tuple(first_few), test_count=len(tests))


def last_results(record: Record, step: str) -> list[TestResult]:
    """A script may run a test twice."""
    return list({test.label: test for test in record.tests if test.step == step}.values())


def _combined(failures: Sequence[Failure], timeouts: list[str]) -> Signature:
    # Not the labels of build errors: which users of a broken header Bazel tries first is a race.
    known = [(f.name * (f.kind == "test"), f.excerpt.signature) for f in failures if f.excerpt]
    gaps = [each.gap for _, each in known if each.gap]
    gaps += ("silent" if f.tail is None else "too_long" for f in failures if not f.excerpt)
    message, places, context = (
        fingerprint(sorted({(name, getattr(each, part)) for name, each in known}), timeouts)[:8]
        for part in ("message", "places", "context")
    )
    return Signature(message=message, places=places, context=context, gap=next(iter(gaps), None))


def _of_the_tails(failures: Sequence[Failure]) -> str | None:
    if failures and failures[0].kind == "step":
        return None if failures[0].tail is None else tail_signature(failures[0].tail)
    tails = (each.tail or "" for each in failures if each.kind == "build")
    return fingerprint(sorted(set(map(tail_signature, tails))))[:8]
