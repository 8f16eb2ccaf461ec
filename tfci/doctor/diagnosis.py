"""The result of one check."""

from typing import Literal

from msgspec import Struct


class Diagnosis(Struct, frozen=True):
    name: str
    status: Literal["ok", "warning", "problem"]  # only a problem stops a run
    message: str
    hint: str | None = None


def lack(name: str, message: str, hint: str, *, is_needed: bool) -> Diagnosis:
    return Diagnosis(name, "problem" if is_needed else "warning", message, hint)
