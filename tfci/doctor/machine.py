"""Checks of the machine: its kind, its programs, its disk and tfci's folders."""

import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tfci.doctor.diagnosis import Diagnosis, lack
from tfci.model.phrases import size
from tfci.sandbox.platforms import untested_platform
from tfci.util.files import nearest_existing
from tfci.util.folders import Cache

_LEAST_VERSIONS = {"bash": (3, 2), "git": (2, 31)}
_ROOM_FOR_A_TOOLCHAIN = 3 << 30
_ROOM_FOR_BUILDS = 10 << 30


def check_platform() -> Diagnosis:
    if untested := untested_platform():
        return Diagnosis("platform", "warning", *untested)
    return Diagnosis("platform", "ok", f"{platform.machine()} {platform.system()}")


def check_program(name: str) -> Diagnosis:
    least = _LEAST_VERSIONS[name]
    hint = f"install {name} {least[0]}.{least[1]} or later, and put it first on PATH."
    if shutil.which(name) is None:
        return Diagnosis(name, "problem", "not on PATH", hint)
    said = subprocess.run([name, "--version"], capture_output=True, check=False).stdout
    version = re.search(r"(\d+)\.(\d+)[\d.]*", os.fsdecode(said))
    if version is None:
        return Diagnosis(name, "problem", f"`{name} --version` names no version", hint)
    if (int(version[1]), int(version[2])) < least:
        return Diagnosis(name, "problem", f"{version[0]} is too old", hint)
    return Diagnosis(name, "ok", version[0])


def check_disk(cache: Cache) -> Diagnosis:
    free = shutil.disk_usage(nearest_existing(cache.folder)).free
    message = f"{size(free)} free for the cache"
    if free >= _ROOM_FOR_BUILDS:
        return Diagnosis("disk", "ok", message)
    hint = "run `tfci clean --caches`, or set XDG_CACHE_HOME to a folder on a larger disk."
    return lack("disk", message, hint, is_needed=free < _ROOM_FOR_A_TOOLCHAIN)


def check_cache(cache: Cache) -> Diagnosis:
    hint = "set XDG_CACHE_HOME to a folder of your own, with no colon or white space in its path."
    parts = (cache.folder, cache.packages, cache.toolchains, cache.builds, cache.slots)
    if refusal := next(filter(None, map(_why_unwritable, parts)), None):
        return Diagnosis("cache", "problem", refusal, hint)
    if ":" in str(cache.folder):
        return Diagnosis("cache", "problem", f"{cache.folder} has a colon", hint)
    if re.search(r"\s", str(cache.folder)):
        message = f"{cache.folder} has white space, so a toolchain runs only in Docker"
        return Diagnosis("cache", "warning", message, hint)
    installed = len(list(cache.toolchains.glob("[!.]*/bin")))
    return Diagnosis("cache", "ok", f"{cache.folder}, with {installed} toolchain(s)")


def check_records(folder: Path) -> Diagnosis:
    if refusal := _why_unwritable(folder):
        return Diagnosis(
            "records", "problem", refusal, "set XDG_STATE_HOME to a folder of your own."
        )
    return Diagnosis("records", "ok", str(folder))


def _why_unwritable(folder: Path) -> str | None:
    nearest = nearest_existing(folder)
    try:
        with tempfile.NamedTemporaryFile(dir=nearest):
            return None
    except OSError as error:
        return f"cannot write in {nearest}: {error.strerror}"
