"""The Record of a run that is under way."""

from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

import tfci
from tfci.model.plan import Plan
from tfci.model.record import Record, SandboxFacts, StepResult
from tfci.model.reporter import Reporter
from tfci.sandbox.machine import describe_machine
from tfci.store.runs import RunFolder
from tfci.util.masking import Secrets


def timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Recorder:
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


def new_record(plan: Plan, run_id: str, started: datetime, root: Path) -> Record:
    planned = asdict(plan)
    planned["sandbox"] = SandboxFacts(**asdict(plan.sandbox))
    planned["steps"] = tuple(StepResult(**asdict(each)) for each in plan.steps)
    return Record(
        **planned,
        tfci_version=tfci.__version__,
        id=run_id,
        status="running",
        started=timestamp(started),
        machine=describe_machine(root),
    )
