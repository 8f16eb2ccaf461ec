"""The variables that a step sees. The rule is the same in Docker and on the host."""

import fnmatch
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfci.config import settings
from tfci.config.bash import BASH_OWN
from tfci.config.workspace import Workspace
from tfci.model.plan import VARIABLE_NAME, Plan, Step
from tfci.run.inputs import inputs_folder
from tfci.sandbox.base import Sandbox, user_name

BASE = ("HOME", "LANG", "PATH", "SOURCE_DATE_EPOCH", "TZ", "USER")

# These belong to the machine: they always pass, and are never recorded.
PROXIES = tuple(
    spelling
    for name in ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    for spelling in (name, name.lower())
)
CERTIFICATES = (
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
)


def passed_variables(caller: Mapping[str, str], globs: Sequence[str]) -> dict[str, str]:
    """The caller's variables that the globs name. Only its exact name passes one of BASE."""
    return {
        name: value
        for name, value in sorted(caller.items())
        if any(fnmatch.fnmatchcase(name, glob) for glob in globs)
        and re.fullmatch(rf"(?!TFCI(_|$)){VARIABLE_NAME}", name)
        and name not in (*BASH_OWN, *PROXIES, *CERTIFICATES)
        and (name not in BASE or name in globs)
    }


def certificate_paths(caller: Mapping[str, str]) -> dict[str, Path]:
    paths = {name: Path(caller[name]).resolve() for name in CERTIFICATES if caller.get(name)}
    return {name: path for name, path in paths.items() if path.exists()}


def step_variables(
    plan: Plan, step: Step, workspace: Workspace, sandbox: Sandbox, shims: Path
) -> dict[str, str]:
    caller, secrets = workspace.caller, workspace.secrets
    planned = secrets.refill_all(plan.passed_env | plan.variables)
    variables = {
        "HOME": str(sandbox.slot.home),
        "USER": user_name(),
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        **{name: caller[name] for name in (*PROXIES, *CERTIFICATES) if name in caller},
        **sandbox.variables,
    }
    if sandbox.tools:
        variables[settings.TOOLS_VARIABLE] = str(sandbox.tools)
    if plan.source.commit_time is not None:
        variables["SOURCE_DATE_EPOCH"] = str(plan.source.commit_time)
    variables |= {name: value for name, value in planned.items() if name not in secrets.declared}
    available = {**caller, **planned}
    variables |= {name: available[name] for name in step.secrets if name in available}

    if plan.release:
        variables[settings.VERSION_VARIABLE] = plan.release.version
    if plan.inputs:
        variables[settings.INPUT_VARIABLE] = str(inputs_folder(sandbox))

    path = variables["PATH"]
    if "PATH" in planned and caller.get("PATH"):
        # In `PATH=tools:$PATH`, an env means the step's PATH and not the caller's.
        path = path.replace(caller["PATH"], sandbox.variables["PATH"])
    return variables | {
        "PATH": f"{shims}:{path}",
        # Upstream's scripts then load no envs and start no second container.
        settings.DOCKER_ENABLE.name: "0",
        settings.OUTPUT_DIR.name: str(sandbox.slot.output),
        settings.ROOT_VARIABLE: str(workspace.project.root),
        settings.DATE_VARIABLE: plan.date,
        settings.SLOT_VARIABLE: str(sandbox.slot.work),
    }
