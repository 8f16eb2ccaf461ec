"""Messages as bytes: two lengths, a JSON header, and a payload that is not looked into."""

import json
import struct
from collections.abc import Iterator

import msgspec

from tfci.store.records import MAX_RECORD_MB
from tfci.util import codec

CHUNK = 1 << 20  # the longest payload
_LENGTHS = struct.Struct(">II")


def as_json(value: object) -> bytes:
    return json.dumps(msgspec.to_builtins(value)).encode()


def frame(header: object, payload: bytes = b"") -> bytes:
    text = as_json(header)
    return _LENGTHS.pack(len(text), len(payload)) + text + payload


class FrameReader:
    def __init__(self) -> None:
        self._held = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[object, bytes]]:
        """The frames that are now whole. Raises ValueError if the bytes are something else."""
        held = self._held
        held += data
        while len(held) >= _LENGTHS.size:
            header, payload = _LENGTHS.unpack_from(held)
            if header > MAX_RECORD_MB << 20 or payload > CHUNK:
                raise ValueError("a message is too long")
            middle = _LENGTHS.size + header
            if len(held) < middle + payload:
                return
            text, rest = bytes(held[_LENGTHS.size : middle]), bytes(held[middle : middle + payload])
            del held[: middle + payload]
            yield codec.parse(text), rest
