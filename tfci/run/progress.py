"""The Record of a run that is under way."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from tfci.model.masking import Secrets
from tfci.model.record import Record
from tfci.model.reporter import Reporter
from tfci.store.runs import RunFolder


def timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Progress:
    def __init__(
        self, record: Record, folder: RunFolder, secrets: Secrets, reporter: Reporter
    ) -> None:
        self.record = record
        self.folder = folder
        self.secrets = secrets
        self.reporter = reporter

    def save(self) -> None:
        self.folder.save(self.record)

    def warn(self, text: str) -> None:
        self.update(warnings=(*self.record.warnings, self.secrets.mask(text)))
        self.reporter.warning(text)

    def update(self, **changes: Any) -> None:
        self.record = replace(self.record, **changes)

    def update_step(self, index: int, **changes: Any) -> None:
        steps = list(self.record.steps)
        steps[index] = replace(steps[index], **changes)
        self.update(steps=tuple(steps))
