"""Dataclasses to JSON and back, checked against their annotations."""

import dataclasses
import functools
import json
import types
import typing
from pathlib import Path
from typing import Any, Literal, TypeVar

T = TypeVar("T")

_field_types = functools.cache(typing.get_type_hints)


def to_json(value: object) -> str:
    return json.dumps(value, default=vars, indent=2) + "\n"


def to_shortest_json(value: object) -> str:
    """Without white space, and without the fields that have their default."""

    def without_defaults(item: Any) -> dict[str, object]:
        fields = dataclasses.fields(item)
        return {f.name: vars(item)[f.name] for f in fields if vars(item)[f.name] != _default(f)}

    return json.dumps(value, default=without_defaults, separators=(",", ":"))


def _default(field: "dataclasses.Field[object]") -> object:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def read_versioned(path: Path, newest_format: int) -> dict[str, Any]:
    """Reads a JSON object with a `format` number. Raises ValueError if it is anything else."""
    try:
        document = json.loads(path.read_bytes())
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
    try:
        return typing.cast(T, _decode(kind, data, kind.__name__.lower()))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _decode(kind: Any, data: object, where: str) -> Any:
    if type(data) is kind or (kind is float and type(data) is int):
        return data
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        *others, last = sorted(arguments, key=lambda option: option is not type(None))
        for option in others:
            try:
                return _decode(option, data, where)
            except ValueError:
                continue
        return _decode(last, data, where)
    if origin is Literal and data in arguments:
        return data
    if origin is tuple and isinstance(data, list):
        return tuple(_decode(arguments[0], item, f"{where}[]") for item in data)
    if origin is dict and isinstance(data, dict):
        return {key: _decode(arguments[1], item, f"{where}.{key}") for key, item in data.items()}
    if dataclasses.is_dataclass(kind) and isinstance(data, dict):
        return _decode_fields(kind, data, where)
    raise ValueError(f"{where} has an unexpected value")


def _decode_fields(kind: Any, data: dict[str, object], where: str) -> Any:
    values = {}
    for field in dataclasses.fields(kind):
        name = field.name
        if name in data:
            values[name] = _decode(_field_types(kind)[name], data[name], f"{where}.{name}")
        elif _default(field) is dataclasses.MISSING:
            raise ValueError(f"{where}.{name} is missing")
    return kind(**values)
