"""TFCI_DOCKER_ARGS: the options of `docker run` that tfci honours, in the engine API's terms."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from tfci.model.configured import VARIABLE_NAME
from tfci.model.plan import Limits, SandboxSpec
from tfci.util.errors import UsageError, did_you_mean
from tfci.util.masking import Secrets
from tfci.util.sizes import parse_size

_MOST_GPUS = 1024
CDI_DRIVER = "cdi"
NVIDIA_CDI_KIND = "nvidia.com/gpu"
_CDI_NAME = re.compile(r"[A-Za-z][\w.-]*/[A-Za-z][\w.-]*=[A-Za-z\d]([\w.:-]*[A-Za-z\d])?", re.ASCII)


class DockerOptions(Struct, frozen=True):
    host_config: dict[str, Any] = {}
    env: dict[str, str | None] = {}  # None takes the caller's value
    limits: Limits = Limits()


def _switch(text: str) -> bool:
    """As Go reads one."""
    return ("0", "1", "f", "t", "false", "true").index(text.lower()) % 2 == 1


def _nano_cpus(text: str) -> int:
    if not re.fullmatch(r"\d{1,6}(\.\d*)?|\.\d+", text):
        raise ValueError
    return round(float(text) * 1e9)


def _fields(text: str) -> dict[str, str]:
    return dict(item.partition("=")[::2] for item in next(csv.reader([text])))


def _gpus(text: str) -> dict[str, Any]:
    request: dict[str, Any] = {"Count": -1, "Capabilities": [["gpu"]]}
    for key, value in _fields(text).items():
        if key == "device" and value:
            request |= {"Count": 0, "DeviceIDs": value.split(",")}
        elif key == "capabilities":
            request["Capabilities"] = [[*value.split(","), "gpu"]]
        elif key == "driver":
            request["Driver"] = value
        elif "DeviceIDs" in request:
            raise ValueError  # several devices need the quotes of "device=0,1"
        else:
            count = value if key == "count" else key + value
            request["Count"] = -1 if count == "all" else int(count)
    if request["Count"] > _MOST_GPUS or (request["Count"] and request.get("Driver") == CDI_DRIVER):
        raise ValueError
    return request


def cdi_request(names: list[str]) -> dict[str, Any]:
    return {"Driver": CDI_DRIVER, "Count": 0, "DeviceIDs": names}


def is_cdi_name(text: str) -> bool:
    return bool(_CDI_NAME.fullmatch(text))


def cdi_gpu(text: str) -> str | None:
    """The `0` of nvidia.com/gpu=0. None unless it is the CDI name of an NVIDIA GPU."""
    kind, _, name = text.partition("=")
    return name if is_cdi_name(text) and f".{kind}".endswith(f".{NVIDIA_CDI_KIND}") else None


def asks_for_gpus(name: str, text: str) -> bool:
    return name == "--gpus" or (name == "--device" and cdi_gpu(text) is not None)


def _volume(text: str) -> str:
    if not re.fullmatch(r"[^:]+:/[^:]*(:[\w,]+)?", text):
        raise ValueError
    return text


def _mount(text: str) -> dict[str, Any]:
    names = {"type": "Type", "source": "Source", "src": "Source", "readonly": "ReadOnly"}
    names |= {"ro": "ReadOnly", "target": "Target", "dst": "Target", "destination": "Target"}
    mount: dict[str, Any] = {"Type": "volume"} | {
        names[k.lower()]: v for k, v in _fields(text).items()
    }
    if "Target" not in mount:
        raise ValueError
    return mount | {"ReadOnly": _switch(mount.get("ReadOnly", "false") or "true")}


def _device(text: str) -> dict[str, str]:
    match = re.fullmatch(r"(/[^:]+)(?::(/[^:]+))?(?::([rwm]+))?", text)
    if not match:
        raise ValueError
    outside, inside, access = match[1], match[2] or match[1], match[3] or "rwm"
    return {"PathOnHost": outside, "PathInContainer": inside, "CgroupPermissions": access}


def _ulimit(text: str) -> dict[str, Any]:
    name, values = text.split("=")
    soft, _, hard = values.partition(":")
    return {"Name": name, "Soft": int(soft), "Hard": int(hard or soft)}


def _variable(text: str) -> dict[str, str | None]:
    name, equals, value = text.partition("=")
    if not re.fullmatch(VARIABLE_NAME, name):
        raise ValueError
    return {name: value if equals else None}


class _Option(Struct, frozen=True):
    key: str  # in the API's HostConfig
    convert: Callable[[str], Any]  # a list or dict adds to earlier ones
    example: str


OPTIONS = {
    "--add-host": _Option("ExtraHosts", lambda text: [text.replace("=", ":", 1)], "db:10.0.0.2"),
    "--cap-add": _Option("CapAdd", lambda text: [text], "SYS_PTRACE"),
    "--cap-drop": _Option("CapDrop", lambda text: [text], "NET_RAW"),
    "--cpus": _Option("NanoCpus", _nano_cpus, "1.5"),
    "--cpuset-cpus": _Option("CpusetCpus", str, "0-3"),
    "--device": _Option("Devices", lambda text: [_device(text)], "/dev/fuse"),
    "--dns": _Option("Dns", lambda text: [text], "10.0.0.2"),
    "--env": _Option("Env", _variable, "NAME=value"),
    "--gpus": _Option("DeviceRequests", lambda text: [_gpus(text)], "all"),
    "--group-add": _Option("GroupAdd", lambda text: [text], "video"),
    "--ipc": _Option("IpcMode", str, "host"),
    "--memory": _Option("Memory", parse_size, "4g"),
    "--memory-swap": _Option(
        "MemorySwap", lambda text: -1 if text == "-1" else parse_size(text), "4g"
    ),
    "--mount": _Option("Mounts", lambda text: [_mount(text)], "type=bind,src=/a,dst=/a,readonly"),
    "--network": _Option("NetworkMode", str, "none"),
    "--pids-limit": _Option("PidsLimit", int, "4096"),
    "--privileged": _Option("Privileged", _switch, "true"),
    "--runtime": _Option("Runtime", str, "nvidia"),
    "--security-opt": _Option("SecurityOpt", lambda text: [text], "seccomp=unconfined"),
    "--shm-size": _Option("ShmSize", parse_size, "1g"),
    "--tmpfs": _Option("Tmpfs", lambda text: dict([text.partition(":")[::2]]), "/scratch:size=1g"),
    "--ulimit": _Option("Ulimits", lambda text: [_ulimit(text)], "nofile=4096:8192"),
    "--volume": _Option("Binds", lambda text: [_volume(text)], "/data:/data:ro"),
}
_CDI_DEVICE = _Option("DeviceRequests", lambda text: [cdi_request([text])], "nvidia.com/gpu=all")
_ALIASES = {"-e": "--env", "-m": "--memory", "-v": "--volume", "--net": "--network"}
_ALWAYS_ON = ("--init", "--rm")
_DEVICES = ("--device", "--gpus")
_PRIVILEGES = ("--cap-add", "--group-add", "--privileged", "--runtime", "--security-opt")
_PLAIN_VALUES = {
    "--network": ("none", "bridge", "default"),
    "--ipc": ("none", "private", "shareable"),
    "--privileged": ("false",),
    "--runtime": ("runc",),
    "--security-opt": ("no-new-privileges", "no-new-privileges=true", "no-new-privileges:true"),
}


def parse_docker_args(words: Sequence[str], place: str = "TFCI_DOCKER_ARGS") -> DockerOptions:
    config: dict[str, Any] = {}
    gpus, cdi_gpus = None, []
    for name, text in split_options(words, place):
        option = _CDI_DEVICE if name == "--device" and is_cdi_name(text) else OPTIONS[name]
        try:
            value = option.convert(text)
        except (ValueError, KeyError, csv.Error):
            raise UsageError(
                f"{place}: {name} cannot take '{text}'", f"write it as in {name}={option.example}."
            ) from None
        if isinstance(value, list):
            value = config.get(option.key, []) + value
        elif isinstance(value, dict):
            value = config.get(option.key, {}) | value
        config[option.key] = value
        gpus = text if name == "--gpus" else gpus
        if option is _CDI_DEVICE and (gpu := cdi_gpu(text)):
            cdi_gpus.append(gpu)
            gpus = "all" if "all" in cdi_gpus else f"device={','.join(cdi_gpus)}"
    limits = Limits(
        memory=config.get("Memory"),
        cpus=config.get("NanoCpus", 0) / 1e9 or None,
        shm_size=config.get("ShmSize"),
        gpus=gpus,
    )
    env = config.pop("Env", {})
    return DockerOptions(config, env, limits)


def mount_source(name: str, text: str) -> str | None:
    """The path or volume of this machine that a valid option lets the container see, if any."""
    if name == "--mount":
        mount = _mount(text)
        return None if mount["Type"] == "tmpfs" else str(mount.get("Source", ""))
    return text.partition(":")[0] if name == "--volume" else None


def mounts(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The source and target of each mount."""
    for name, text in split_options(words):
        if source := mount_source(name, text):
            yield source, _mount(text)["Target"] if name == "--mount" else text.split(":")[1]


def split_options(
    words: Sequence[str], place: str = "TFCI_DOCKER_ARGS"
) -> Iterator[tuple[str, str]]:
    """Each option's long name and its value."""
    remaining = iter(words)
    for word in remaining:
        if word in _ALWAYS_ON:
            continue
        if not word.startswith("-"):
            raise UsageError(
                f"{place}: '{word}' is not an option of `docker run`",
                "TFCI_DOCKER_ARGS is split at white space, and quotes in it are plain characters.",
            )
        if word.startswith("--"):
            given, _, value = word.partition("=")
        else:
            given, value = word[:2], word[2:].removeprefix("=")
        name = _ALIASES.get(given, given)
        if name not in OPTIONS:
            raise UsageError(
                f"{place}: tfci does not support the Docker option {word.partition('=')[0]}",
                f"{did_you_mean(given, OPTIONS)}It supports {', '.join(OPTIONS)}.",
            )
        if word == given:
            value = "true" if name == "--privileged" else next(remaining, "")
        if not value or (value.startswith("-") and value != "-1"):
            raise UsageError(
                f"{place}: {given} needs a value", f"write it as in {name}={OPTIONS[name].example}."
            )
        yield name, value


def docker_words(spec: SandboxSpec, secrets: Secrets) -> tuple[str, ...]:
    return tuple(secrets.refill(" ".join(spec.docker_args)).split())


def permissions_for(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each option that gives more than a plain container, after the permission that it needs."""
    for name, value in split_options(words):
        if value in _PLAIN_VALUES.get(name, ()):
            continue
        if mount_source(name, value) is not None:
            yield "mounts", f"{name} {value}"
        elif name in _DEVICES or (name, value) == ("--runtime", "nvidia"):
            yield "devices", f"{name} {value}"
        elif name in _PRIVILEGES or name in _PLAIN_VALUES:
            yield "privileges", f"{name} {value}"
