"""Refusing a record that could not be drawn, or replayed from its page."""

from msgspec.structs import asdict

from tfci.model.record import Record, parse_time
from tfci.replay.original import Original
from tfci.run.recipes import check_run
from tfci.util.errors import UsageError


def checked(record: Record, name: str) -> Original:
    original = Original.of_record(record, None)
    check_run(original.recipe, record, name)
    limits = record.sandbox.limits
    numbers = [
        record.seconds,
        record.timeout,
        record.machine.memory,
        limits.memory,
        limits.shm_size,
    ]
    numbers += [number for step in record.steps for number in (step.seconds, step.timeout)]
    numbers += [test.seconds for test in record.tests] + [*asdict(record.actions).values()]
    numbers += [each.size for each in record.artifacts] + [each.size for each in record.inputs]
    times = [record.started, *(step.started for step in record.steps if step.started)]
    for what, is_valid in (
        ("number", all(0 <= (number or 0) < 2**63 for number in numbers)),
        ("time", all(map(_is_a_time, times))),
    ):
        if not is_valid:
            raise UsageError(f"cannot use {name}: it has an invalid {what}", "get it again.")
    return original


def _is_a_time(text: str) -> bool:
    try:
        return 1970 <= parse_time(text).year < 9999
    except ValueError:
        return False
