"""Frozen dataclasses that are quick to define.

Importing `dataclasses` and compiling each class's methods would be a fifth of a warm run's time.
These classes share their methods instead, and mypy checks them as it would dataclasses.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

__all__ = ["field", "fields", "frozen", "frozen_by_name", "is_frozen", "replace"]

T = TypeVar("T")


class Field(NamedTuple):
    default_factory: Callable[[], object] | None = None  # None if it has to be given
    repr: bool = True


if TYPE_CHECKING:
    from dataclasses import field, replace

    from typing_extensions import dataclass_transform
else:
    field = Field

    def replace(old, /, **changes):
        return type(old)(**{name: vars(old)[name] for name in old._fields} | changes)

    def dataclass_transform(**_options):
        return lambda function: function


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(kind: type[T]) -> type[T]:
    return _define(kind)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def frozen_by_name(kind: type[T]) -> type[T]:
    """mypy refuses to give its fields by position."""
    return _define(kind)


def is_frozen(kind: object) -> bool:
    return getattr(kind, "__init__", None) is _initialise


def fields(kind: Any) -> dict[str, Field]:
    """By name and in order, with those of its base class first."""
    return dict(getattr(kind, "_fields", {}))


def _define(kind: type[T]) -> type[T]:
    table = fields(kind)
    for name in kind.__annotations__:
        given = vars(kind).get(name, Field())
        table[name] = given if isinstance(given, Field) else Field(_constant(given))
    shared = {"__init__": _initialise, "__eq__": _equals, "__hash__": _hash, "__repr__": _show}
    for name, member in {**shared, "__setattr__": _refuse, "_fields": table}.items():
        setattr(kind, name, member)
    return kind


def _constant(value: object) -> Callable[[], object]:
    return lambda: value


def _initialise(self: Any, /, *positional: object, **named: object) -> None:
    if positional:
        named |= zip(list(self._fields)[: len(positional)], positional, strict=True)
    values = vars(self)
    for name, each in self._fields.items():
        values[name] = named.pop(name) if name in named else each.default_factory()  # or TypeError
    if named:
        raise TypeError(f"{type(self).__name__} has no field {next(iter(named))}")


def _refuse(self: object, name: str, _value: object) -> None:
    raise AttributeError(f"cannot set {name} of a frozen {type(self).__name__}")


def _values(self: Any) -> tuple[object, ...]:
    return tuple(map(vars(self).__getitem__, self._fields))


def _equals(self: object, other: object) -> bool:
    return type(self) is type(other) and _values(self) == _values(other)


def _hash(self: object) -> int:
    return hash(_values(self))


def _show(self: object) -> str:
    shown = (f"{name}={vars(self)[name]!r}" for name, each in fields(self).items() if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
