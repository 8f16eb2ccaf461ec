"""The `tfci` command."""

import gc
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    gc.set_threshold(100_000)  # imports and records make many objects, and few cycles
    from tfci.cli.dispatch import execute

    exit_code = execute(sys.argv[1:])
    # Taking the interpreter apart is slow, drops the signals' handlers, and can crash py-rattler.
    os._exit(exit_code)
