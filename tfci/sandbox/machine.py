"""The facts about this machine that can change a result."""

import os
import platform
import re
import shutil
from contextlib import suppress
from pathlib import Path

from tfci.model.paths import Paths
from tfci.model.record import Machine
from tfci.sandbox.cgroup import memory_limit


def describe_machine(root: Path) -> Machine:
    paths = own_paths(root)
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return Machine(
        system=_system(),
        kernel=platform.release(),
        architecture=platform.machine(),
        cpus=os.cpu_count(),
        memory=min(installed, memory_limit() or installed),
        free_disk=shutil.disk_usage(root).free,
        gpus=gpu_models(),
        checkout=paths.checkout,
        home=paths.home,
        search_path=paths.search,
        cpu_model=_cpu_model(),
    )


def own_paths(root: Path) -> Paths:
    return Paths(checkout=str(root), home=str(Path.home()), search=os.environ.get("PATH", ""))


def gpu_models() -> tuple[str, ...]:
    gpus = sorted(Path("/proc/driver/nvidia/gpus").glob("*/information"))
    return tuple(name for gpu in gpus for name in re.findall(r"Model:\s*(.*)", gpu.read_text()))


def _cpu_model() -> str | None:
    with suppress(OSError), Path("/proc/cpuinfo").open("rb", buffering=0) as file:
        # The kernel takes a while for each CPU, so this reads only the first.
        if found := re.search(rb"(?m)^model name\s*: (.+)", file.read(512)):
            return " ".join(found[1].decode(errors="replace").split())
    return None


def _system() -> str:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return platform.system()
