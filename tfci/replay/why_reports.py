"""What `tfci why` found about two runs, as a file that is kept and shown on a dashboard."""

import re
from pathlib import Path

from msgspec import Struct

from tfci.inputs.factor import Cause
from tfci.model.record import RUN_ID, parse_time
from tfci.util import codec, files
from tfci.util.errors import UsageError

FORMAT = 1
SUFFIX = ".why.json"
MAX_BYTES = 4 << 20


class WhyReport(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    good: str  # the two runs' ids
    bad: str
    made: str
    conclusion: str
    tests: tuple[str, ...]  # those that it is about; none if it is about a step
    causes: tuple[Cause, ...] = ()  # only what trials confirmed
    suspects: tuple[Cause, ...] = ()
    trials: int
    confidence: float | None = None

    @property
    def file_name(self) -> str:
        return f"{self.bad}.{self.good}{SUFFIX}"

    @property
    def weight(self) -> tuple[bool, bool, str]:
        """A search that got nowhere, as on a machine without the GPU, outweighs no answer."""
        return self.conclusion == "found", self.conclusion in ("range", "flaky"), self.made


def parse_report(text: bytes, name: str) -> WhyReport:
    try:
        if len(text) > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES >> 20} MB")
        report = codec.decode(WhyReport, codec.parse_versioned(text, FORMAT))
        parse_time(report.made)
        if not (re.fullmatch(RUN_ID, report.good) and re.fullmatch(RUN_ID, report.bad)):
            raise ValueError("it names no runs")
    except ValueError as problem:
        raise UsageError(
            f"cannot read {name} as a report of tfci why: {problem}", "run `tfci why` again."
        ) from None
    return report


def read_report(path: Path, name: str) -> WhyReport:
    with path.open("rb") as file:
        return parse_report(file.read(MAX_BYTES + 1), name)


def keep_report(report: WhyReport, folder: Path) -> None:
    """Of two reports on the same runs, the one that says more stays."""
    path = folder / report.file_name
    try:
        if read_report(path, path.name).weight >= report.weight:
            return
    except (FileNotFoundError, UsageError):
        folder.mkdir(parents=True, exist_ok=True)
    files.write_atomically(path, codec.to_json(report))


def reports_on(run_id: str, folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{run_id}.*{SUFFIX}"))
