"""Making a container through Podman's own API, where its Docker API would lose an option."""

import re
from collections.abc import Mapping
from typing import Any

from tfci.sandbox.docker.devices import cdi_names
from tfci.sandbox.docker.engine import Engine
from tfci.util.errors import UsageError

_FIRST_WITH_CDI_REQUESTS = (5, 4)
_CPU_PERIOD = 100_000  # microseconds
_RENAMED = {
    "AutoRemove": "remove",
    "CapAdd": "cap_add",
    "CapDrop": "cap_drop",
    "Dns": "dns_server",
    "ExtraHosts": "hostadd",
    "GroupAdd": "groups",
    "Init": "init",
    "Privileged": "privileged",
    "Runtime": "oci_runtime",
    "ShmSize": "shm_size",
}


def needs_its_own_api(engine: Engine, host: Mapping[str, Any], *, is_rootless: bool) -> bool:
    version = tuple(map(int, re.findall(r"\d+", engine.version)))
    loses_devices = cdi_names(host) and version < _FIRST_WITH_CDI_REQUESTS
    return bool(loses_devices or (is_rootless and host.get("Ulimits")))


def create_container(engine: Engine, config: Mapping[str, Any], name: str) -> str:
    return engine.libpod().create_container({"name": name, **podman_spec(config)})


def podman_spec(config: Mapping[str, Any]) -> dict[str, Any]:
    """Takes the Docker API's description of a slot's container."""
    host = config["HostConfig"]
    files = (":".join(each.values()) for each in host.get("Devices", ()))
    return {
        "image": config["Image"],
        "entrypoint": config["Entrypoint"],
        "command": config["Cmd"],
        "env": dict(each.partition("=")[::2] for each in config["Env"]),
        "user": config["User"],
        "work_dir": config["WorkingDir"],
        "labels": config["Labels"],
        "healthconfig": config["Healthcheck"],
        "devices": [{"path": path} for path in (*files, *cdi_names(host))],
        "r_limits": [
            # Docker's -1 is the largest number.
            {"type": each["Name"], "soft": each["Soft"] % 2**64, "hard": each["Hard"] % 2**64}
            for each in host.get("Ulimits", ())
        ],
        **{new: host[old] for old, new in _RENAMED.items() if old in host},
        **_mounts(host),
        **_namespaces(host),
        **_resources(host),
        **_security(host["SecurityOpt"]),
    }


def _mounts(host: Mapping[str, Any]) -> dict[str, Any]:
    found = [
        (each["Type"], each.get("Source", ""), each["Target"], "ro" * each["ReadOnly"])
        for each in host["Mounts"]
    ]
    for source, target, text, *_ in (f"{each}:".split(":") for each in host["Binds"]):
        found.append(("bind" if source.startswith("/") else "volume", source, target, text))
    found += [("tmpfs", "", target, text) for target, text in host.get("Tmpfs", {}).items()]
    mounts, volumes = [], []
    for kind, source, target, text in found:
        options = [*filter(None, text.split(",")), *(["rbind"] if kind == "bind" else [])]
        if kind == "volume":
            volumes.append({"Name": source, "Dest": target, "Options": options})
        else:
            mounts.append(
                {"type": kind, "source": source or kind, "destination": target, "options": options}
            )
    return {"mounts": mounts, "volumes": volumes}


def _namespaces(host: Mapping[str, Any]) -> dict[str, Any]:
    modes = {
        "netns": host.get("NetworkMode", "default").replace("default", "bridge"),
        "ipcns": host.get("IpcMode"),
        "userns": host.get("UsernsMode"),
    }
    spec: dict[str, Any] = {}
    if not re.fullmatch(r"bridge|host|none|pasta|slirp4netns|container:.+", modes["netns"]):
        spec["Networks"], modes["netns"] = {modes["netns"]: {}}, "bridge"
    for key, mode in modes.items():
        if mode:
            spec[key] = dict(zip(("nsmode", "value"), mode.split(":", 1), strict=False))
    return spec


def _resources(host: Mapping[str, Any]) -> dict[str, Any]:
    quota = host.get("NanoCpus", 0) * _CPU_PERIOD // 10**9
    swap = max(host.get("MemorySwap", 0), 0)  # it refuses -1, which its Docker API drops too
    groups = {
        "cpu": {"quota": quota, "period": quota and _CPU_PERIOD, "cpus": host.get("CpusetCpus")},
        "memory": {"limit": host.get("Memory"), "swap": swap},
        "pids": {"limit": host.get("PidsLimit")},
    }
    given = {
        name: {key: value for key, value in group.items() if value}
        for name, group in groups.items()
        if any(group.values())
    }
    return {"resource_limits": given} if given else {}


def _security(options: list[str]) -> dict[str, Any]:
    spec: dict[str, Any] = {}
    for option in options:
        name, value = re.split("[=:]", option, maxsplit=1) if {*option} & {*"=:"} else (option, "")
        if name == "label":
            spec.setdefault("selinux_opts", []).append(value)
        elif name == "apparmor":
            spec["apparmor_profile"] = value
        elif name == "no-new-privileges":
            spec["no_new_privileges"] = value != "false"
        elif (name, value) == ("seccomp", "unconfined"):
            spec["seccomp_profile_path"] = value
        else:
            raise UsageError(
                f"this Podman cannot take --security-opt {name} beside a CDI device or --ulimit",
                "set it in Podman's containers.conf, and leave it out of TFCI_DOCKER_ARGS.",
            )
    return spec
