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
from tfci.sandbox.slurm_gpus import assigned_gpus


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
        gpus=usable_gpus(),
        checkout=paths.checkout,
        home=paths.home,
        search_path=paths.search,
        cpu_model=_cpu_model(),
    )


def own_paths(root: Path) -> Paths:
    return Paths(checkout=str(root), home=str(Path.home()), search=os.environ.get("PATH", ""))


def gpu_models() -> tuple[str, ...]:
    """All of the machine's, in the order of the PCI bus, by which NVIDIA's tools number them."""
    return _of_each_gpu("Model")


def usable_gpus() -> tuple[str, ...]:
    """The models of those that a run may use."""
    models, assigned = gpu_models(), assigned_gpus()
    if assigned is None or not models:
        return models
    named = {str(number): model for number, model in enumerate(models)}
    named |= dict(zip(_of_each_gpu("GPU UUID"), models, strict=False))
    # The driver's files do not list the parts of a GPU that is split with MIG.
    other = models[0] if len({*models}) == 1 else "an NVIDIA GPU"
    names = (gpu.on_the_machine for gpu in assigned)
    return tuple(named.get(n, other) for n in names if n in named or not n.isdecimal())


def _of_each_gpu(fact: str) -> tuple[str, ...]:
    gpus = sorted(Path("/proc/driver/nvidia/gpus").glob("*/information"))
    return tuple(text for gpu in gpus for text in re.findall(rf"{fact}:\s*(.*)", gpu.read_text()))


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
