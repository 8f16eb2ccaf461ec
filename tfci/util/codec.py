"""Structs to JSON and back.

The text goes through `json`, because msgspec's own parser refuses the lone surrogates that stand
for bytes which are not UTF-8.
"""

import functools
import json
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, fields

T = TypeVar("T")
S = TypeVar("S", bound=msgspec.Struct)

MAX_DOCUMENT_MB = 32  # for a lock or a manifest
MAX_DEPTH = 64
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_HUGE = 1e30


def to_json(value: object) -> str:
    return json.dumps(value, default=_fields_of, indent=2) + "\n"


def to_line_a_key(value: msgspec.Struct) -> str:
    """Many times quicker than `to_json`, since Python indents without its compiled encoder."""
    lines = (f'  "{key}": {json.dumps(v, default=_fields_of)}' for key, v in asdict(value).items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def to_shortest_json(value: object) -> str:
    """Without white space, and without the fields that have their default."""
    return json.dumps(value, default=_without_defaults, separators=(",", ":"))


def _fields_of(item: msgspec.Struct) -> dict[str, object]:
    return _without_defaults(item) if item.__struct_config__.omit_defaults else asdict(item)


def _without_defaults(item: msgspec.Struct) -> dict[str, object]:
    defaults = _defaults(type(item))
    return {name: each for name, each in asdict(item).items() if each != defaults[name]}


@functools.cache
def _defaults(kind: type[msgspec.Struct]) -> dict[str, object]:
    return {
        each.name: each.default_factory() if callable(each.default_factory) else each.default
        for each in fields(kind)
    }


def narrowed(value: object, base: type[S]) -> S:
    """The part of a value that another class, such as its base, has fields for."""
    return base(**{name: getattr(value, name) for name in base.__struct_fields__})


def read_small(path: Path) -> bytes:
    if path.stat().st_size > MAX_DOCUMENT_MB << 20:
        raise ValueError(f"it is over the limit of {MAX_DOCUMENT_MB} MB")
    return path.read_bytes()


def read_versioned(path: Path, newest_format: int) -> dict[str, Any]:
    return parse_versioned(read_small(path), newest_format)


def parse_versioned(text: bytes, newest_format: int) -> dict[str, Any]:
    """Reads a JSON object with a `format` number. Raises ValueError if it is anything else."""
    document = parse(text)
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise ValueError("it has no format number")
    if document["format"] > newest_format:
        raise ValueError(f"its format, {document['format']}, needs a newer tfci")
    return document


def parse(text: bytes) -> object:
    """Raises ValueError, also for a text that could not be printed or given to a process."""
    try:
        document = json.loads(text)
        if b"\\ud" in text or b"\\uD" in text or not text.isascii() or b"\0" in text:
            json.dumps(document, ensure_ascii=False).encode(errors="surrogateescape")
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except json.JSONDecodeError as problem:
        raise ValueError(f"it is cut short or damaged at line {problem.lineno}") from None
    except UnicodeError:
        raise ValueError("it has text that is not UTF-8") from None
    return document


def decode(kind: type[T], data: object) -> T:
    """Builds `kind` from parsed JSON, or raises ValueError. Unknown keys are ignored."""
    _refuse_extremes(data)
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        what, _, path = str(error).partition(" - at `$")
        where = kind.__name__.lower() + re.sub(r"\[[\d.]+\]", "[]", path.rstrip("`"))
        if missing := re.search(r"missing required field `(\w+)`", what):
            raise ValueError(f"{where}.{missing[1]} is missing") from None
        raise ValueError(f"{where} has an unexpected value") from None


def _refuse_extremes(data: object) -> None:
    level = [data]
    for _ in range(MAX_DEPTH + 1):
        below: list[object] = []
        for each in level:
            if isinstance(each, (dict, list)):
                below += each.values() if isinstance(each, dict) else each
            elif isinstance(each, (int, float)) and not -_HUGE < each < _HUGE:  # as NaN is not
                raise ValueError("a number in it is out of range")
        if not (level := below):
            return
    raise ValueError(_TOO_DEEP)
