"""A process that cleans up at once if tfci is killed, where the next command would be too late."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tfci
from tfci.util.folders import Cache

# The pause lets the kernel release the slot's lock, which may go later than the pipe.
_WAIT = 'read -r _ || { sleep 0.2; exec "$@"; }'
_CLEAN_UP = """
import pathlib, sys
sys.path.insert(0, sys.argv[1])
from tfci.sandbox.leftovers import end_abandoned
from tfci.util.folders import Cache
end_abandoned(Cache(pathlib.Path(sys.argv[2])))
"""


@contextmanager
def watchdog(cache: Cache) -> Iterator[None]:
    clean_up = [sys.executable, "-I", "-c", _CLEAN_UP, Path(tfci.__file__).parents[1], cache.folder]
    process = subprocess.Popen(
        ["bash", "--norc", "-c", _WAIT, "tfci-watchdog", *map(str, clean_up)],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        process.communicate(b"done\n")
