"""A few of TensorFlow's ops, with NumPy arrays in and out.

Arrays must be float32 or int32. Python's own numbers and lists become one of the two. `device` is a
name such as "CPU:0" or "GPU:0"; by default an op runs on the first accelerator, else on the CPU.
"""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfci_runtime import _c_api

__version__: str = _c_api.version

Array = NDArray[Any]


class Error(Exception):
    """The runtime refused an op. `code` is its TF_Code."""

    code: int


def devices() -> list[str]:
    """The devices' whole names, with the CPU first."""
    return list(_c_api.devices())


def identity(x: ArrayLike, *, device: str = "") -> Array:
    return _execute("Identity", device, _arrays(x))[0]


def identity_n(xs: Sequence[ArrayLike], *, device: str = "") -> list[Array]:
    return _execute("IdentityN", device, [_arrays(x)[0] for x in xs])


def add(x: ArrayLike, y: ArrayLike, *, device: str = "") -> Array:
    return _execute("AddV2", device, _arrays(x, y))[0]


def subtract(x: ArrayLike, y: ArrayLike, *, device: str = "") -> Array:
    return _execute("Sub", device, _arrays(x, y))[0]


def multiply(x: ArrayLike, y: ArrayLike, *, device: str = "") -> Array:
    return _execute("Mul", device, _arrays(x, y))[0]


def negative(x: ArrayLike, *, device: str = "") -> Array:
    return _execute("Neg", device, _arrays(x))[0]


def relu(x: ArrayLike, *, device: str = "") -> Array:
    return _execute("Relu", device, _arrays(x))[0]


def matmul(
    a: ArrayLike,
    b: ArrayLike,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    device: str = "",
) -> Array:
    flags = {"transpose_a": transpose_a, "transpose_b": transpose_b}
    return _execute("MatMul", device, _arrays(a, b), **flags)[0]


def reduce_sum(
    x: ArrayLike, axis: ArrayLike | None = None, *, keepdims: bool = False, device: str = ""
) -> Array:
    """Over all axes by default."""
    (array,) = _arrays(x)
    axes = _indices(range(array.ndim) if axis is None else axis)
    return _execute("Sum", device, [array, axes], keep_dims=keepdims)[0]


def reshape(x: ArrayLike, shape: ArrayLike, *, device: str = "") -> Array:
    return _execute("Reshape", device, [*_arrays(x), _indices(shape)])[0]


def _execute(op: str, device: str, inputs: Sequence[Array], **flags: bool) -> list[Array]:
    chosen = tuple(name for name, is_set in flags.items() if is_set)
    try:
        outputs = _c_api.execute(op, device, tuple(inputs), chosen)
    except _c_api.StatusError as status:
        error = Error(status.args[0])
        error.code = status.args[1]
        raise error from None
    return [np.frombuffer(data, kind).reshape(shape) for kind, shape, data in outputs]


def _arrays(*values: ArrayLike) -> list[Array]:
    """Python's numbers are float32 beside any float, so that `add(floats, 1)` works."""
    arrays = [np.asarray(value) for value in values]
    shared = np.float32 if any(array.dtype.kind == "f" for array in arrays) else np.int32
    converted = []
    for value, array in zip(values, arrays):
        is_plain = not hasattr(value, "dtype") and array.dtype.kind in "iuf"
        if not is_plain and array.dtype.name not in ("float32", "int32"):
            raise TypeError(f"{array.dtype} is not supported: use astype('float32') or 'int32'")
        converted.append(np.require(value, shared if is_plain else array.dtype.name, ("C", "A")))
    return converted


def _indices(numbers: ArrayLike) -> Array:
    array = np.atleast_1d(numbers)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"axes and shapes are integers, not {array.dtype}")
    return np.array(array.tolist(), np.int32)  # a list, so that too large a number is an error


def _offer_installed_libtpu() -> None:
    if _c_api.has_tpu_support and (spec := importlib.util.find_spec("libtpu")) and spec.origin:
        os.environ.setdefault("TPU_LIBRARY_PATH", str(Path(spec.origin).with_name("libtpu.so")))


_offer_installed_libtpu()
