"""How the logs of two runs differ, once the noise is removed."""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tfci.logs.noise import denoiser
from tfci.replay.original import Original
from tfci.store.logs import read_end
from tfci.util.plain_text import without_codes

MAX_LINES, MAX_MB = 100_000, 32  # of each log


def has_log(run: Original) -> bool:
    return bool(run.record and run.folder and run.folder.log.is_file())


def log_diff(a: Original, b: Original) -> list[str]:
    """A unified diff without its header. Git makes it, since difflib can take hours."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, run in (("A", a), ("B", b)):
            Path(scratch, name).write_bytes(os.fsencode("".join(f"{x}\n" for x in _lines(run))))
        options = ("--no-index", "--no-color", "--no-ext-diff", "--text", "--unified=2")
        done = subprocess.run(
            ["git", "diff", *options, "A", "B"],
            cwd=scratch,
            env={"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"},
            capture_output=True,
            check=False,
        )
    lines = os.fsdecode(done.stdout).split("\n")[4:-1]
    return [line[: line.index("@@", 2) + 2] if line.startswith("@@") else line for line in lines]


def _lines(run: Original) -> list[str]:
    assert run.record and run.folder
    log, half = run.folder.log, MAX_MB << 19
    is_whole = log.stat().st_size <= 2 * half
    with log.open("rb") as file:
        data = file.read() if is_whole else file.read(half).rpartition(b"\n")[0] + b"\n"
    text = os.fsdecode(data if is_whole else data + read_end(log, half))
    lines = without_codes(text).removesuffix("\n").split("\n") if text else []
    if not is_whole or len(lines) > MAX_LINES:
        half = min(len(lines), MAX_LINES) // 2
        lines[half : len(lines) - half] = ["(tfci leaves out the middle of so long a log)"]
    denoised = cache(denoiser(run.record))
    return [denoised(line.rstrip().rpartition("\r")[2]) for line in lines]
