"""Dataclasses to JSON and back, checked against their annotations."""

import functools
import json
import types
import typing
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from tfci.model.frozen import fields, is_frozen

T = TypeVar("T")
MAX_DOCUMENT_MB = 32  # for a lock or a manifest
MAX_DEPTH = 64
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_HUGE = 1e30
_NUMBERS = frozenset({int, float})


def to_json(value: object) -> str:
    return json.dumps(value, default=vars, indent=2) + "\n"


def to_line_a_key(value: object) -> str:
    """Many times quicker than `to_json`, since Python indents without its compiled encoder."""
    lines = (f'  "{name}": {json.dumps(each, default=vars)}' for name, each in vars(value).items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def to_shortest_json(value: object) -> str:
    """Without white space, and without the fields that have their default."""

    def without_defaults(item: Any) -> dict[str, object]:
        return {
            name: vars(item)[name]
            for name, (default, _) in fields(item).items()
            if default is None or vars(item)[name] != default()
        }

    return json.dumps(value, default=without_defaults, separators=(",", ":"))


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
    annotation: Any = kind
    return typing.cast(T, _decode(_shape(annotation), data, kind.__name__.lower(), 0))


class _Shape(NamedTuple):
    """What an annotation says. Asking `typing` for each value would take most of the time."""

    plain: frozenset[type]  # the types of the values that are right as they are
    literals: tuple[object, ...] = ()
    origin: object = None  # tuple or dict
    inner: Any = None  # the annotation of its items
    dataclass: Any = None


@functools.cache
def _shape(kind: Any) -> _Shape:
    is_union = typing.get_origin(kind) in (typing.Union, types.UnionType)
    shape = _Shape(frozenset())
    for option in typing.get_args(kind) if is_union else (kind,):
        origin, arguments = typing.get_origin(option), typing.get_args(option)
        if origin is Literal:
            shape = shape._replace(literals=shape.literals + arguments)
        elif origin:
            shape = shape._replace(origin=origin, inner=arguments[origin is dict])
        elif is_frozen(option):
            shape = shape._replace(dataclass=option)
        else:
            shape = shape._replace(plain=shape.plain | {option, int if option is float else option})
    return shape


@functools.cache
def _fields(kind: Any) -> list[tuple[str, _Shape, bool]]:
    """Each one's name and shape, and whether it is required."""
    hints = typing.get_type_hints(kind)
    return [
        (name, _shape(hints[name]), field.default_factory is None)
        for name, field in fields(kind).items()
    ]


def _decode(shape: _Shape, data: object, where: str, depth: int) -> Any:
    if type(data) in shape.plain or data in shape.literals:
        if not _is_in_range(data):
            raise ValueError(f"{where} is out of range")
        return data
    if (depth := depth + 1) > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    if shape.origin is tuple and isinstance(data, list):
        inner, where = _shape(shape.inner), f"{where}[]"
        return tuple(_decode(inner, item, where, depth) for item in data)
    if shape.origin is dict and isinstance(data, dict):
        inner = _shape(shape.inner)
        return {key: _decode(inner, item, f"{where}.{key}", depth) for key, item in data.items()}
    if shape.dataclass and isinstance(data, dict):
        return _decode_fields(shape.dataclass, data, where, depth)
    raise ValueError(f"{where} has an unexpected value")


def _decode_fields(kind: Any, data: dict[str, object], where: str, depth: int) -> Any:
    values = {}
    for name, shape, is_required in _fields(kind):
        if name in data:
            value = data[name]
            is_plain = type(value) in shape.plain and _is_in_range(value)
            values[name] = value if is_plain else _decode(shape, value, f"{where}.{name}", depth)
        elif is_required:
            raise ValueError(f"{where}.{name} is missing")
    return kind(**values)


def _is_in_range(value: Any) -> bool:
    return type(value) not in _NUMBERS or -_HUGE < value < _HUGE  # which NaN is not
