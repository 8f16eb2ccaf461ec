"""One result for each test of a step that ran more than once."""

from collections.abc import Sequence

from msgspec.structs import replace

from tfci.model.record import TestResult

_FAILED = ("failed", "timeout", "failed_to_build", "flaky")


def merged(earlier: Sequence[TestResult], later: Sequence[TestResult]) -> list[TestResult]:
    """A test that the later attempt did not run keeps its result."""
    before, ran = {t.label: t for t in earlier}, {t.label for t in later if t.status != "skipped"}

    def after_the_earlier(test: TestResult) -> TestResult:
        if (then := before.get(test.label)) is None or test.cached:
            return then or test
        test = replace(test, attempts=max(then.attempts, 1) + max(test.attempts, 1))
        is_flaky = test.status == "passed" and then.status in _FAILED
        return replace(test, status="flaky", log=then.log) if is_flaky else test

    return [
        *(test for test in earlier if test.label not in ran),
        *(after_the_earlier(t) for t in later if t.label in ran or t.label not in before),
    ]
