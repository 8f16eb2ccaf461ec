"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which would be a tenth of the time of
a warm run. These share all but `__init__`, and leave it to mypy to refuse an assignment.
"""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_options):  # Python 3.10 lacks it, and only mypy needs it
        return lambda function: function


T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(kind: type[T]) -> type[T]:
    return _define(kind, kw_only=False)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def frozen_by_name(kind: type[T]) -> type[T]:
    """Its fields are given only by name."""
    return _define(kind, kw_only=True)


def _define(kind: type[T], *, kw_only: bool) -> type[T]:
    kind.__doc__ = kind.__doc__ or kind.__name__  # or else its signature is worked out
    for name, method in (("__eq__", _equals), ("__hash__", _hash), ("__repr__", _show)):
        setattr(kind, name, method)
    return dataclass(eq=False, repr=False, kw_only=kw_only)(kind)


def _equals(self: object, other: object) -> bool:
    return type(self) is type(other) and vars(self) == vars(other)


def _hash(self: object) -> int:
    return hash(tuple(vars(self).values()))


def _show(self: Any) -> str:
    shown = (f"{each.name}={vars(self)[each.name]!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
