"""Dataclasses to JSON and back, checked against their annotations."""

import dataclasses
import functools
import json
import types
import typing
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

T = TypeVar("T")
MAX_DOCUMENT_MB = 32  # for a lock or a manifest


def to_json(value: object) -> str:
    return json.dumps(value, default=vars, indent=2) + "\n"


def to_one_line(value: object) -> str:
    """Many times quicker, since Python indents without its compiled encoder."""
    return json.dumps(value, default=vars) + "\n"


def to_shortest_json(value: object) -> str:
    """Without white space, and without the fields that have their default."""

    def without_defaults(item: Any) -> dict[str, object]:
        fields = dataclasses.fields(item)
        return {f.name: vars(item)[f.name] for f in fields if vars(item)[f.name] != _default(f)}

    return json.dumps(value, default=without_defaults, separators=(",", ":"))


def _default(field: "dataclasses.Field[object]") -> object:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def read_small(path: Path) -> bytes:
    if path.stat().st_size > MAX_DOCUMENT_MB << 20:
        raise ValueError(f"it is over the limit of {MAX_DOCUMENT_MB} MB")
    return path.read_bytes()


def read_versioned(path: Path, newest_format: int) -> dict[str, Any]:
    return parse_versioned(read_small(path), newest_format)


def parse_versioned(text: bytes, newest_format: int) -> dict[str, Any]:
    """Reads a JSON object with a `format` number. Raises ValueError if it is anything else."""
    try:
        document = json.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except json.JSONDecodeError as problem:
        raise ValueError(f"it is cut short or damaged at line {problem.lineno}") from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise ValueError("it has no format number")
    if document["format"] > newest_format:
        raise ValueError(f"its format, {document['format']}, needs a newer tfci")
    return document


def decode(kind: type[T], data: object) -> T:
    """Builds `kind` from parsed JSON, or raises ValueError. Unknown keys are ignored."""
    annotation: Any = kind
    try:
        return typing.cast(T, _decode(_shape(annotation), data, kind.__name__.lower()))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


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
        elif dataclasses.is_dataclass(option):
            shape = shape._replace(dataclass=option)
        else:
            shape = shape._replace(plain=shape.plain | {option, int if option is float else option})
    return shape


@functools.cache
def _fields(kind: Any) -> list[tuple[str, _Shape, bool]]:
    """Each one's name and shape, and whether it is required."""
    hints = typing.get_type_hints(kind)
    return [
        (field.name, _shape(hints[field.name]), _default(field) is dataclasses.MISSING)
        for field in dataclasses.fields(kind)
    ]


def _decode(shape: _Shape, data: object, where: str) -> Any:
    if type(data) in shape.plain or data in shape.literals:
        return data
    if shape.origin is tuple and isinstance(data, list):
        inner, where = _shape(shape.inner), f"{where}[]"
        return tuple(_decode(inner, item, where) for item in data)
    if shape.origin is dict and isinstance(data, dict):
        inner = _shape(shape.inner)
        return {key: _decode(inner, item, f"{where}.{key}") for key, item in data.items()}
    if shape.dataclass and isinstance(data, dict):
        return _decode_fields(shape.dataclass, data, where)
    raise ValueError(f"{where} has an unexpected value")


def _decode_fields(kind: Any, data: dict[str, object], where: str) -> Any:
    values = {}
    for name, shape, is_required in _fields(kind):
        if name in data:
            value = data[name]
            is_plain = type(value) in shape.plain
            values[name] = value if is_plain else _decode(shape, value, f"{where}.{name}")
        elif is_required:
            raise ValueError(f"{where}.{name} is missing")
    return kind(**values)
