"""The Record of a run that is under way."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from tfci.model.record import Record, TestResult
from tfci.model.reporter import Reporter
from tfci.store.kept_logs import KeptLogs
from tfci.store.runs import RunFolder
from tfci.util.masking import Secrets

MAX_TESTS_MB = 100
_BYTES_A_TEST = 170  # beside its texts


class Recorder:
    def __init__(
        self, record: Record, folder: RunFolder, secrets: Secrets, reporter: Reporter
    ) -> None:
        self.record = record
        self.folder = folder
        self.secrets = secrets
        self.reporter = reporter
        self.logs = KeptLogs(folder, secrets, lambda: self.record)

    def save(self) -> None:
        self.folder.save(self.record)

    def warn(self, text: str) -> None:
        self.extend(warnings=[self.secrets.mask(text)])
        self.reporter.warning(text)

    def update(self, **changes: Any) -> None:
        self.record = replace(self.record, **changes)

    def extend(self, **more: Iterable[object]) -> None:
        self.update(**{name: (*getattr(self.record, name), *each) for name, each in more.items()})

    def add_tests(self, more: Sequence[TestResult]) -> None:
        """A record has to stay one that tfci can open. Those that passed are the first to go."""
        tests = [*self.record.tests, *more]
        room, left_out = MAX_TESTS_MB << 20, set()
        if more and sum(map(_size, tests)) > room:
            for number in sorted(
                range(len(tests)), key=lambda n: tests[n].status in ("passed", "skipped")
            ):
                if (room := room - _size(tests[number])) < 0:
                    left_out.add(number)
            self.warn(f"the record has no room for the results of {len(left_out):,} more tests.")
        self.update(tests=tuple(each for n, each in enumerate(tests) if n not in left_out))

    def update_step(self, index: int, **changes: Any) -> None:
        steps = list(self.record.steps)
        steps[index] = replace(steps[index], **changes)
        self.update(steps=tuple(steps))

    def update_service(self, index: int, **changes: Any) -> None:
        services = list(self.record.services)
        services[index] = replace(services[index], **changes)
        self.update(services=tuple(services))


def _size(test: TestResult) -> int:
    texts = f"{test.label}{test.step}{test.reason}{test.log and test.log.tail}"
    texts += "".join(test.log.excerpt.lines) if test.log and test.log.excerpt else ""
    return _BYTES_A_TEST + (
        len(texts) if texts.isascii() and texts.isprintable() else len(json.dumps(texts))
    )
