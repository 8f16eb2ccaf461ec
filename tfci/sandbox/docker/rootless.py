"""What changes in a slot's container when the engine itself is not root."""

import os
from collections.abc import Mapping
from typing import Any

from tfci.sandbox.docker.engine import ROOTLESS_CALLER, Engine
from tfci.util.errors import InfrastructureError

# By their keys in a HostConfig: the option, and the cgroup controller that enforces it.
_LIMITS = {
    "Memory": ("--memory", "memory"),
    "NanoCpus": ("--cpus", "cpu"),
    "CpusetCpus": ("--cpuset-cpus", "cpuset"),
    "PidsLimit": ("--pids-limit", "pids"),
}
_SHARED_CGROUP_MARK = "/run/tfci-shared-cgroup"  # for oom.bash


def for_a_rootless_engine(
    engine: Engine, config: Mapping[str, Any], *, as_root: bool
) -> dict[str, Any]:
    host, user = dict(config["HostConfig"]), ROOTLESS_CALLER
    host["GroupAdd"] = host["GroupAdd"][len(os.getgroups()) :]  # the caller's own are not mapped
    if engine.is_podman:
        facts = engine.libpod().call("GET", "/info")["host"]
        controllers = (facts["cgroupVersion"] == "v2" and facts["cgroupControllers"]) or []
        users, groups = (facts["idMappings"][each] or [] for each in ("uidmap", "gidmap"))
        # As root, steps would pass tests of permissions, and could make files of other users.
        if not as_root and len(users) > 1 and len(groups) > 1:
            host["UsernsMode"], user = "keep-id", f"{users[0]['host_id']}:{groups[0]['host_id']}"
    else:
        facts = engine.call("GET", "/info")
        keys = {"memory": "MemoryLimit", "cpu": "CpuCfsQuota", "cpuset": "CPUSet"}
        controllers = [n for n, key in (keys | {"pids": "PidsLimit"}).items() if facts.get(key)]
    for key, (option, controller) in _LIMITS.items():
        # The engine would drop it, and the record would show a limit that the run never had.
        if host.get(key) and controller not in controllers:
            raise InfrastructureError(
                f"this rootless engine cannot enforce {option}",
                f"it needs cgroup v2 with the {controller} controller delegated to you. "
                "To do without, set a TFCI_DOCKER_ARGS that lacks the option.",
            )
    if "memory" not in controllers:
        host["Tmpfs"] = host.get("Tmpfs", {}) | {_SHARED_CGROUP_MARK: ""}
    return {**config, "User": user, "HostConfig": host}
