"""Reading a record's file."""

from collections.abc import Callable
from pathlib import Path

from tfci.model.record import RECORD_FORMAT, Record
from tfci.store.runs import RECORD_FILE
from tfci.util import codec
from tfci.util.errors import UsageError

MAX_RECORD_MB = 256


def read_record(path: Path, shown_as: str | None = None) -> Record:
    return parse_record(path.stat().st_size, path.read_bytes, shown_as or str(path))


def parse_record(size: int, read: Callable[[], bytes], shown_as: str) -> Record:
    try:
        if size > MAX_RECORD_MB << 20:
            raise ValueError(f"it is over the limit of {MAX_RECORD_MB} MB")
        return codec.decode(Record, codec.parse_versioned(read(), RECORD_FORMAT))
    except ValueError as problem:
        raise UsageError(
            f"cannot read {shown_as} as a record: {problem}",
            f"give the {RECORD_FILE} of a run, or an id from `tfci runs`.",
        ) from None
