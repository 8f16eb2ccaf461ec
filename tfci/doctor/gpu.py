"""Checks of GPUs, and of the other devices that a container gets through CDI."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from tfci.config import settings
from tfci.doctor.diagnosis import Diagnosis, lack
from tfci.model.plan import SandboxSpec
from tfci.sandbox import machine
from tfci.sandbox.docker.args import cdi_gpu, parse_docker_args
from tfci.sandbox.docker.devices import cdi_names, fit_devices
from tfci.sandbox.docker.engine import Engine, NoEngine, connect
from tfci.sandbox.kinds import uses_image
from tfci.sandbox.slurm_gpus import slurm_job
from tfci.util.errors import TfciError

_NVIDIA_HOOKS = ("nvidia-container-runtime-hook", "nvidia-ctk")
_CDI_FOLDERS = ("/etc/cdi", "/var/run/cdi")
_FIRST_API_WITH_CDI = (1, 44)  # Docker 25


def check_devices(sandbox: SandboxSpec, *, needs_gpu: bool) -> Iterator[Diagnosis]:
    models = ", ".join(machine.usable_gpus())
    if needs_gpu and not models:
        yield _no_gpu()
        return
    engine = None
    with suppress(NoEngine):  # the engine's own check says so
        engine = connect() if uses_image(sandbox.kind) and (models or sandbox.docker_args) else None
    if engine:
        try:
            faults = [*_faults(engine, sandbox, models, needs_gpu)]
        except TfciError as error:
            faults = [Diagnosis("gpu", "problem", error.message, error.hint)]
        yield from faults
        if any(each.name == "gpu" for each in faults):
            return
    yield Diagnosis("gpu", "ok", models or "none, and these envs need none")


def _no_gpu() -> Diagnosis:
    there_is, remedy = "there is none", "check the driver with `nvidia-smi`"
    if slurm_job() and machine.gpu_models():
        there_is, remedy = f"Slurm job {slurm_job()} has none", "ask for one, as with --gres=gpu:1"
    hint = (
        f"{remedy}. To do without, set {settings.GPU_ENABLE.name}=auto and a "
        f"{settings.DOCKER_ARGS.name} that asks for no GPU."
    )
    return Diagnosis("gpu", "problem", f"these envs need an NVIDIA GPU, and {there_is}", hint)


def _faults(
    engine: Engine, sandbox: SandboxSpec, models: str, needs_gpu: bool
) -> Iterator[Diagnosis]:
    words = [*sandbox.docker_args, *(["--gpus=all"] if models and not needs_gpu else [])]
    config: dict[str, Any] = {"HostConfig": dict(parse_docker_args(words).host_config), "Env": []}
    fit_devices(config, {}, is_podman=engine.is_podman)
    names = cdi_names(config["HostConfig"])
    if models and not any(map(cdi_gpu, names)) and not any(map(shutil.which, _NVIDIA_HOOKS)):
        hint = "install NVIDIA's Container Toolkit, and restart the engine."
        yield lack("gpu", f"{models}, which containers cannot use", hint, is_needed=needs_gpu)
    known = set(_specified_devices()) if names else set()
    for name in names:
        is_gpu = cdi_gpu(name) is not None
        if not engine.is_podman and engine.api_version < _FIRST_API_WITH_CDI:
            why = f"Docker {engine.version} has no CDI"
            hint = "use Docker 28.2 or later, or Podman. For a GPU, --gpus=all needs no CDI."
        elif name not in known:
            why = f"no CDI specification in {' or '.join(_CDI_FOLDERS)} has it"
            hint = "write one with its vendor's tool."
            if is_gpu:
                hint = (
                    "install NVIDIA's Container Toolkit, and run "
                    "`sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`."
                )
        else:
            continue
        message = f"containers cannot get {name}: {why}"
        yield lack("gpu" if is_gpu else "device", message, hint, is_needed=needs_gpu or not is_gpu)


def _specified_devices() -> Iterator[str]:
    for path in (path for folder in _CDI_FOLDERS for path in Path(folder).glob("*")):
        # An engine passes over a file that it cannot read, too.
        with suppress(OSError, yaml.YAMLError, LookupError, TypeError):
            if path.suffix in (".json", ".yaml"):
                spec = yaml.load(path.read_bytes(), yaml.BaseLoader)
                yield from (f"{spec['kind']}={each['name']}" for each in spec["devices"])
