"""A container's GPUs and other devices, as this engine and this Slurm job can give them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tfci.sandbox import machine
from tfci.sandbox.docker.args import CDI_DRIVER, NVIDIA_CDI_KIND, cdi_gpu, cdi_request
from tfci.sandbox.slurm_gpus import AssignedGpu, assigned_gpus, find_gpu, not_assigned
from tfci.util.errors import InfrastructureError, UsageError

# With NVIDIA's runtime, which may be the engine's default, an image asks for GPUs through this.
_RUNTIMES_VARIABLE = "NVIDIA_VISIBLE_DEVICES"


def gets_a_driver(host: Mapping[str, Any]) -> bool:
    """Whether the engine is to mount a device's driver into a container with this HostConfig."""
    return bool(host.get("DeviceRequests")) or host.get("Runtime") == "nvidia"


def cdi_names(host: Mapping[str, Any]) -> list[str]:
    requests = (each for each in host.get("DeviceRequests", ()) if each.get("Driver") == CDI_DRIVER)
    return [name for each in requests for name in each.get("DeviceIDs", ())]


def fit_devices(config: dict[str, Any], image_env: Mapping[str, str], *, is_podman: bool) -> None:
    """Changes only what the engine gets, so that the record keeps portable options."""
    host = config["HostConfig"]
    if is_podman and host.get("Runtime") == "nvidia":  # which it would ignore
        del host["Runtime"]
        if not any(map(_gpu_names, host.get("DeviceRequests", ()))):
            host["DeviceRequests"] = [*host.get("DeviceRequests", ()), {"Count": -1}]
    if (assigned := assigned_gpus()) is not None:
        _refuse_other_device_files(host, assigned)
        if requests := host.get("DeviceRequests"):
            host["DeviceRequests"] = [_within(each, assigned) for each in requests]
        if asked := image_env.get(_RUNTIMES_VARIABLE):
            names = (gpu.on_the_machine for gpu in assigned if asked not in ("void", "none"))
            config["Env"].append(f"{_RUNTIMES_VARIABLE}={','.join(names) or 'void'}")
    if is_podman and (requests := host.get("DeviceRequests")):
        host["DeviceRequests"] = [*map(_as_cdi, requests)]


def _gpu_names(request: Mapping[str, Any]) -> list[str]:
    """The NVIDIA GPUs that a request asks for: `all`, numbers or UUIDs."""
    names = request.get("DeviceIDs", [])
    if request.get("Driver") == CDI_DRIVER:
        return [*filter(None, map(cdi_gpu, names))]
    return names or (["all"] if request["Count"] < 0 else [*map(str, range(request["Count"]))])


def _within(request: dict[str, Any], assigned: Sequence[AssignedGpu]) -> dict[str, Any]:
    if (count := request["Count"]) > len(assigned):
        raise not_assigned(f"--gpus={count}", assigned)
    if request.get("Driver") != CDI_DRIVER:
        names = [real for name in _gpu_names(request) for real in _real_names(name, assigned)]
        return request | {"Count": 0, "DeviceIDs": names}
    names = []
    for name in request.get("DeviceIDs", ()):
        kind, gpu = name.partition("=")[0], cdi_gpu(name)
        names += [f"{kind}={real}" for real in _real_names(gpu, assigned)] if gpu else [name]
    return request | {"DeviceIDs": names}


def _real_names(name: str, assigned: Sequence[AssignedGpu]) -> list[str]:
    if name == "all" and assigned:
        return [gpu.on_the_machine for gpu in assigned]
    if gpu := find_gpu(name, assigned):
        return [gpu.on_the_machine]
    raise not_assigned("the container", assigned)


def _refuse_other_device_files(host: Mapping[str, Any], assigned: Sequence[AssignedGpu]) -> None:
    """The engine is outside the job's cgroup, and a file's number need not be Slurm's."""
    paths = (each["PathOnHost"] for each in host.get("Devices", ()))
    options = [f"--device={path}" for path in paths if re.fullmatch(r"/dev/nvidia\d+", path)]
    options += ["--privileged"] if host.get("Privileged") else []
    if options and len(assigned) < len(machine.gpu_models()):
        raise InfrastructureError(
            f"with {options[0]}, the container could use GPUs that Slurm did not assign",
            "use --gpus=all in its place, or ask Slurm for all of the node's GPUs.",
        )


def _as_cdi(request: dict[str, Any]) -> dict[str, Any]:
    """Podman passes over any other request without a word."""
    driver = request.get("Driver", "nvidia")
    if driver == CDI_DRIVER:
        return request
    if driver != "nvidia":
        raise UsageError(
            f"Podman cannot take --gpus with the driver '{driver}'",
            "name the device as CDI does, as in --device=vendor.com/gpu=all.",
        )
    return cdi_request([f"{NVIDIA_CDI_KIND}={name}" for name in _gpu_names(request)])
