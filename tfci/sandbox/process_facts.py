"""The CPUs, resource limits and umask of a step: reading what it got, and asking for them."""

import os
import re
import zlib
from pathlib import Path
from typing import NamedTuple

from tfci.model.plan import STEP_UMASK, ProcessFacts
from tfci.util import files

_LONGEST_REPORT = 1 << 16


class Limit(NamedTuple):
    in_proc: str  # its words in /proc/PID/limits
    option: str  # of bash's ulimit
    unit: int = 1  # of that option


LIMITS = {
    "as": Limit("address space", "v", 1024),
    "core": Limit("core file size", "c", 1024),
    "cpu": Limit("cpu time", "t"),
    "data": Limit("data size", "d", 1024),
    "fsize": Limit("file size", "f", 1024),
    "memlock": Limit("locked memory", "l", 1024),
    "nofile": Limit("open files", "n"),
    "nproc": Limit("processes", "u"),
    "stack": Limit("stack size", "s", 1024),
}


def own_process() -> ProcessFacts:
    """What a step on the host inherits."""
    texts = (files.text_if_any(Path("/proc/self", name)) for name in ("limits", "status"))
    return _parsed(f"{STEP_UMASK:04o}\n{os.geteuid()}\n{''.join(texts)}", "")


def reported_process(file: Path, path: Path) -> ProcessFacts | None:
    """From what step.bash wrote, and which a step may have replaced."""
    text = files.read_untrusted(file, _LONGEST_REPORT)
    return _parsed(text, str(path)) if re.match(r"0[0-7]{3}\n\d+\n", text) else None


def _parsed(text: str, path: str) -> ProcessFacts:
    umask, user = text.split("\n")[:2]
    value = r"([0-9]{1,20}|unlimited)"
    rows = {
        name: f"{soft}:{hard}"
        for name, soft, hard in re.findall(rf"Max (.+?) +{value} +{value}", text)
    }
    mask = re.search(r"(?m)^Cpus_allowed:\s*([0-9a-f][0-9a-f,]*)", text)
    return ProcessFacts(
        cpus=int(mask[1].replace(",", ""), 16).bit_count() or None if mask else None,
        limits={name: rows[each.in_proc] for name, each in LIMITS.items() if each.in_proc in rows},
        umask=int(umask, 8),
        is_root=user == "0",
        path=path,
    )


def setup_commands(process: ProcessFacts | None) -> str:
    """For bash. A limit that may not be raised so far goes as far as it may."""
    commands = [f"umask {process.umask if process else STEP_UMASK:03o}"]
    for name, both in process.limits.items() if process else ():
        if limit := LIMITS.get(name):
            soft, hard = (x if x == "unlimited" else int(x) // limit.unit for x in both.split(":"))
            set_soft, set_hard = f"ulimit -S{limit.option}", f"ulimit -H{limit.option} {hard}"
            commands += [set_hard, f"{set_soft} {soft} || {set_soft} hard", set_hard]
    return "; ".join(commands)


def cpus_for(process: ProcessFacts | None, available: int | None, slot: str) -> list[int] | None:
    """Some of tfci's own, if the run had fewer than are available. Slots get different ones."""
    if not (process and process.cpus and hasattr(os, "sched_getaffinity")):
        return None
    own = sorted(os.sched_getaffinity(0))
    if not process.cpus < (available or len(own)) or process.cpus > len(own):
        return None
    start = zlib.crc32(slot.encode()) % (len(own) // process.cpus) * process.cpus
    return own[start : start + process.cpus]
