"""The `tfci` command."""

import gc
import importlib
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    gc.set_threshold(100_000)  # imports and records make many objects, and few cycles
    _open_closed_streams()
    _import_msgspec()
    from tfci.cli.dispatch import execute

    exit_code = execute(sys.argv[1:])
    # Taking the interpreter apart is slow, drops the signals' handlers, and can crash py-rattler.
    os._exit(exit_code)


def _open_closed_streams() -> None:
    """As after `>&-`. Or else the next file that tfci opens would take a stream's place."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)  # the lowest that is free
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode))


def _import_msgspec() -> None:
    """Without its optional typing_extensions, which would take a tenth of a quick command."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        importlib.import_module("msgspec")
        del sys.modules["typing_extensions"]
