"""The GPUs that Slurm assigned to the job in which tfci runs."""

import os
from collections.abc import Sequence

from msgspec import Struct

from tfci.util.errors import InfrastructureError

VISIBLE_DEVICES = "CUDA_VISIBLE_DEVICES"
DEVICE_ORDER = "CUDA_DEVICE_ORDER"

_NO_DEVICE = ("", "-1", "NoDevFiles")


class AssignedGpu(Struct, frozen=True):
    """Each name is a number or a UUID. They differ where a cgroup hides the other GPUs."""

    on_the_machine: str  # for the engine, which is outside the job
    in_the_job: str  # for CUDA


def slurm_job() -> str | None:
    return os.environ.get("SLURM_JOB_ID") or None


def assigned_gpus() -> tuple[AssignedGpu, ...] | None:
    """None outside a Slurm job."""
    if not slurm_job():
        return None
    numbers = _names(os.environ.get("SLURM_STEP_GPUS") or os.environ.get("SLURM_JOB_GPUS", ""))
    visible = _names(os.environ[VISIBLE_DEVICES]) if VISIBLE_DEVICES in os.environ else numbers
    if not numbers or not all(map(str.isdecimal, visible)):
        meant = visible
    elif len(visible) == len(numbers) and {*visible} != {*numbers}:
        meant = numbers
    elif {*visible} <= {*numbers}:
        meant = visible
    elif all(int(each) < len(numbers) for each in visible):  # one task's share, within a cgroup
        meant = [numbers[int(each)] for each in visible]
    else:
        meant = visible = numbers
    return tuple(map(AssignedGpu, meant, visible))


def find_gpu(name: str, assigned: Sequence[AssignedGpu]) -> AssignedGpu | None:
    """A number counts among the assigned ones, so that a job means the same on every node."""
    if name.isdecimal() and int(name) < len(assigned):
        return assigned[int(name)]
    return next((gpu for gpu in assigned if name in (gpu.in_the_job, gpu.on_the_machine)), None)


def keep_to_assigned_gpus(variables: dict[str, str], *, in_container: bool) -> None:
    """Edits a step's variables."""
    if (assigned := assigned_gpus()) is None:
        return
    wanted = variables.get(VISIBLE_DEVICES)
    chosen = _chosen(wanted, assigned)
    if not in_container:
        variables[VISIBLE_DEVICES] = ",".join(gpu.in_the_job for gpu in chosen)
        variables[DEVICE_ORDER] = "PCI_BUS_ID"  # Slurm's. CUDA's own has the fastest first
    elif wanted is not None:  # it has only the assigned ones, and numbers them from 0
        variables[VISIBLE_DEVICES] = ",".join(str(assigned.index(gpu)) for gpu in chosen)


def _chosen(wanted: str | None, assigned: Sequence[AssignedGpu]) -> list[AssignedGpu]:
    """Those that a job's own CUDA_VISIBLE_DEVICES leaves."""
    if wanted in (None, os.environ.get(VISIBLE_DEVICES)):  # it has only passed Slurm's on
        return list(assigned)
    names, chosen = _names(wanted or ""), []
    for name in names:
        if (gpu := find_gpu(name, assigned)) is None or gpu in chosen:
            break  # as CUDA does
        chosen.append(gpu)
    if names and assigned and not chosen:
        raise not_assigned(f"{VISIBLE_DEVICES}={wanted}", assigned)
    return chosen


def not_assigned(request: str, assigned: Sequence[AssignedGpu]) -> InfrastructureError:
    has = {0: "no GPU", 1: "1 GPU"}.get(len(assigned), f"{len(assigned)} GPUs")
    return InfrastructureError(
        f"{request} asks for a GPU that Slurm did not assign: job {slurm_job()} has {has}",
        "ask Slurm for it, as with --gres=gpu:2. tfci numbers the job's GPUs from 0.",
    )


def _names(text: str) -> list[str]:
    return [] if text.strip() in _NO_DEVICE else [each.strip() for each in text.split(",")]
