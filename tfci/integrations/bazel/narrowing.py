"""Running only the targets that failed."""

from collections.abc import Iterator

from tfci.model.outcome import failed_step, last_results
from tfci.model.plan import Narrowing
from tfci.model.record import Record

RUNS_TESTS = ("test", "coverage")  # of Bazel's commands
_BUILD_FAILED = 1


def narrowings(record: Record) -> Iterator[Narrowing]:
    """What makes the run's Bazel calls cover only the targets that failed. Nothing if unknown."""
    step = failed_step(record)
    if step is None or record.narrowed_to:
        return
    errors = [error.label for error in record.build_errors if error.step == step.name]
    broken = {label for label in errors if label} | {
        test.label
        for test in last_results(record, step.name)
        if test.status in ("failed", "timeout", "failed_to_build")
        and test.label.startswith(("//", "@"))  # and not a case of a JUnit report
    }
    # An error without a label, as from a BUILD file, may be in any target.
    unplaced = None in errors and any(
        call.exit_code == _BUILD_FAILED for call in record.bazel_calls
    )
    if unplaced or not broken:
        return
    for number, call in enumerate(record.bazel_calls, start=1):
        if call.command in RUNS_TESTS and call.exit_code == 0:
            yield Narrowing(call=number, command=call.command)
        elif call.command in ("build", *RUNS_TESTS) and call.exit_code and call.step == step.name:
            undone = [f"-{pattern}" for pattern in call.targets if not pattern.startswith("-")]
            yield Narrowing(call=number, command=call.command, patterns=(*undone, *sorted(broken)))
