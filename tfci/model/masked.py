"""Masking every text of a Plan or a Machine, so that no field can be forgotten."""

import os
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from tfci.model.configured import Service
from tfci.model.plan import Submodule
from tfci.util.masking import Secrets

T = TypeVar("T")

# Ids, fixed words, and names from the project's committed files, by which runs are found again.
_IDENTIFIERS = {
    *("job", "envs", "root", "toolchain", "job_tools", "release", "inputs", "refs", "date"),
    *("commit", "parents", "tree", "commit_tree", "head", "kind", "omitted", "pins", "platform"),
    *("architecture", "secrets", "secrets_digest", "host_programs", "replay"),
    *("signature", "stored", "actual", "recording", "matrix_values", "imported", "worker"),
}
_IDENTIFIERS_BY_TYPE: dict[type, set[str]] = {
    Submodule: _IDENTIFIERS | {"path"},
    Service: _IDENTIFIERS | {"name", "image"},
}


def masked(value: T, secrets: Secrets) -> T:
    result: T = _masked(value, secrets.without_short_ones())
    return result


def _masked(value: Any, secrets: Secrets) -> Any:
    if isinstance(value, str):
        return secrets.mask_again(value) if secrets.appear_in(os.fsencode(value)) else value
    if isinstance(value, tuple):
        return tuple(_masked(each, secrets) for each in value)
    if isinstance(value, dict):
        return {key: _masked(each, secrets) for key, each in value.items()}
    if isinstance(value, Struct):
        kept = _IDENTIFIERS_BY_TYPE.get(type(value), _IDENTIFIERS)
        return replace(
            value, **{k: _masked(v, secrets) for k, v in asdict(value).items() if k not in kept}
        )
    return value
