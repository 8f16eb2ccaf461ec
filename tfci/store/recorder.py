"""The Record of a run that is under way."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from tfci.model.record import Record
from tfci.model.reporter import Reporter
from tfci.store.kept_logs import KeptLogs
from tfci.store.runs import RunFolder
from tfci.util.masking import Secrets


class Recorder:
    def __init__(
        self, record: Record, folder: RunFolder, secrets: Secrets, reporter: Reporter
    ) -> None:
        self.record = record
        self.folder = folder
        self.secrets = secrets
        self.reporter = reporter
        self.logs = KeptLogs(folder, secrets)

    def save(self) -> None:
        self.folder.save(self.record)

    def warn(self, text: str) -> None:
        self.extend(warnings=[self.secrets.mask(text)])
        self.reporter.warning(text)

    def update(self, **changes: Any) -> None:
        self.record = replace(self.record, **changes)

    def extend(self, **more: Iterable[object]) -> None:
        self.update(**{name: (*getattr(self.record, name), *each) for name, each in more.items()})

    def update_step(self, index: int, **changes: Any) -> None:
        steps = list(self.record.steps)
        steps[index] = replace(steps[index], **changes)
        self.update(steps=tuple(steps))
