"""What this machine cannot match of a run, and doing without it."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tfci.config import settings
from tfci.inputs.editor import PlanEditor
from tfci.model.plan import ProcessFacts, SandboxSpec
from tfci.model.recipe import Hardware, Recipe
from tfci.model.record import Machine
from tfci.sandbox.docker.args import asks_for_gpus, is_cdi_name, mount_source, split_options
from tfci.sandbox.kinds import uses_image

GPU = "a GPU"
# Less than the original had is worth a word only below these.
_AMPLE_DISK = 10 << 30
_SIMILAR_MEMORY = 0.8
_DOCKER_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_GPU_CHECK_SWITCH = "TFCI_NVIDIA_SMI_ENABLE"  # upstream's scripts stop at once if that fails


class MissingResource(Struct, frozen=True):
    text: str
    needed: bool = False  # whether no verdict is possible without it
    is_memory: bool = False
    device: str | None = None  # GPU, or a path


def hardware_lacks(spec: SandboxSpec, theirs: Hardware, here: Machine) -> Iterator[MissingResource]:
    models = ", ".join(dict.fromkeys(theirs.gpus))
    if spec.limits.gpus and not here.gpus:
        had = f" ({models})" if models else ""
        yield MissingResource(
            f"the run asked for a GPU{had}, and {_name(here)} has none", needed=True, device=GPU
        )
    elif (
        (spec.limits.gpus or not uses_image(spec.kind))
        and models
        and {*theirs.gpus} != {*here.gpus}
    ):
        yield MissingResource(
            f"the run's GPU was {models}; {_place(here)}: {', '.join(here.gpus) or 'none'}"
        )

    memory = spec.limits.memory or theirs.memory
    if here.memory < memory * (1 if spec.limits.memory else _SIMILAR_MEMORY):
        yield MissingResource(
            f"the run had {_gib(memory)} of memory; {_place(here)}: {_gib(here.memory)}",
            is_memory=True,
        )
    if here.free_disk < min(theirs.free_disk, _AMPLE_DISK):
        free = _gib(theirs.free_disk)
        yield MissingResource(
            f"the run had {free} of free disk; {_place(here)}: {_gib(here.free_disk)}"
        )

    wanted = spec.platform.split("/")[1] if spec.platform else theirs.architecture
    if wanted and _docker_architecture(wanted) != _docker_architecture(here.architecture):
        how = "runs natively" if not uses_image(spec.kind) else "means emulation, which is slow"
        yield MissingResource(f"the run was on {wanted}; on {here.architecture} this {how}")


def process_for(theirs: ProcessFacts | None, docker_args: Sequence[str]) -> ProcessFacts | None:
    """Without what Docker's options decide, so that a change to those takes effect."""
    if theirs is None:
        return None
    options = list(split_options(docker_args))
    decided = {value.partition("=")[0] for name, value in options if name == "--ulimit"}
    return replace(
        theirs,
        cpus=None if "--cpuset-cpus" in dict(options) else theirs.cpus,
        limits={name: value for name, value in theirs.limits.items() if name not in decided},
    )


def _name(machine: Machine) -> str:
    return f"worker {machine.worker}" if machine.worker else "this machine"


def _place(machine: Machine) -> str:
    return f"on {_name(machine)}" if machine.worker else "here"


def _docker_architecture(name: str) -> str:
    return _DOCKER_ARCHITECTURES.get(name, name)


def _gib(size: int) -> str:
    return f"{size / 2**30:.1f} GiB"


def fit_gpu_switch(editor: PlanEditor, recipe: Recipe, here: Machine) -> bool:
    """Makes the replay use a GPU only if the original did, and returns whether it did."""
    switch = settings.GPU_ENABLE.text(editor.variables)
    used = switch == "1" or (switch == "auto" and bool(recipe.hardware.gpus))
    cannot_have_one = switch == "1" and not here.gpus
    would_gain_one = switch == "auto" and here.gpus and not used and recipe.id is not None
    if cannot_have_one or would_gain_one:
        editor.assign(settings.GPU_ENABLE.name, "0")
    return used


def fit_docker_options(
    editor: PlanEditor, here: Machine, checkout: str, exists: Callable[[str], bool]
) -> list[MissingResource]:
    """Drops or lowers each option that the engine would refuse here."""
    lacks, cpus = [], here.cpus or 1

    def edit(name: str, value: str) -> str | None:
        source = mount_source(name, value) or ""
        if not here.gpus and (
            asks_for_gpus(name, value) or (name, value) == ("--runtime", "nvidia")
        ):
            if editor.variables.get(_GPU_CHECK_SWITCH) == "1":
                editor.assign(_GPU_CHECK_SWITCH, "0")
            editor.drop(f"the Docker option {name} {value}")
        elif name == "--device" and is_cdi_name(value):
            return value  # only the engine knows whether it has one
        elif name == "--device" and not exists(value.partition(":")[0]):
            text, path = f"{_name(here)} has no device {value}", value.partition(":")[0]
            lacks.append(MissingResource(text, needed=True, device=path))
        elif source.startswith("/") and not (_is_within(source, checkout) or exists(source)):
            lacks.append(MissingResource(f"{_name(here)} has no {source} to mount"))
        elif name == "--cpus" and float(value) > cpus:
            lacks.append(MissingResource(f"the run could use {value} CPUs; {_place(here)}: {cpus}"))
            return str(cpus)
        elif name == "--cpuset-cpus" and any(int(n) >= cpus for n in re.findall(r"\d+", value)):
            lacks.append(
                MissingResource(f"the run used the CPUs {value}; {_place(here)} there are {cpus}")
            )
        else:
            return value
        return None

    editor.edit_docker_options(edit)
    return lacks


def _is_within(path: str, checkout: str) -> bool:
    """The clone is still empty, so anything in it counts."""
    return f"{path}/".startswith(f"{checkout}/")
