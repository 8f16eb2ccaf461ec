"""Reading a record's file."""

import functools
import marshal
from collections.abc import Callable
from pathlib import Path

from tfci.model import codec
from tfci.model.errors import UsageError
from tfci.model.frozen import replace
from tfci.model.plan import Toolchain
from tfci.model.record import RECORD_FORMAT, Record
from tfci.store.runs import RECORD_FILE

MAX_RECORD_MB = 256


def read_record(path: Path, shown_as: str | None = None) -> Record:
    return parse_record(path.stat().st_size, path.read_bytes, shown_as or str(path))


def parse_record(size: int, read: Callable[[], bytes], shown_as: str) -> Record:
    try:
        if size > MAX_RECORD_MB << 20:
            raise ValueError(f"it is over the limit of {MAX_RECORD_MB} MB")
        document = codec.parse_versioned(read(), RECORD_FORMAT)
        if not (tools := document.get("toolchain")):
            return codec.decode(Record, document)
        record = codec.decode(Record, document | {"toolchain": None})
        return replace(record, toolchain=_toolchain(marshal.dumps(tools, 2)))
    except ValueError as problem:
        raise UsageError(
            f"cannot read {shown_as} as a record: {problem}",
            f"give the {RECORD_FILE} of a run, or an id from `tfci runs`.",
        ) from None


@functools.lru_cache(maxsize=256)
def _toolchain(marshalled: bytes) -> Toolchain:
    """It is most of a record, and thousands of records have the same one."""
    return codec.decode(Toolchain, marshal.loads(marshalled))
