"""The variables that a step sees. The rule is the same in Docker and on the host."""

import fnmatch
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfci.config import settings
from tfci.config.bash import BASH_OWN
from tfci.integrations.bazel.shim import SANITIZER_COPTS, SANITIZER_LINKOPTS
from tfci.integrations.tensorflow.scripts import EXTRA_ENVS
from tfci.model.configured import VARIABLE_NAME, Step
from tfci.model.paths import Paths
from tfci.model.plan import Plan
from tfci.run.inputs import inputs_folder
from tfci.run.site import Site
from tfci.sandbox.base import Sandbox, user_name

BASE = ("HOME", "LANG", "PATH", "SOURCE_DATE_EPOCH", "TZ", "USER")

# These belong to the machine: they always pass, and are never recorded.
PROXIES = tuple(
    spelling
    for name in ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    for spelling in (name, name.lower())
)
ADDRESSES = (*PROXIES, "BAZELISK_BASE_URL", "BAZELISK_FORMAT_URL")
CERTIFICATES = (
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
)

_SANITIZER_VARIABLES = {
    "CFLAGS": SANITIZER_COPTS,
    "CXXFLAGS": SANITIZER_COPTS,
    "LDFLAGS": SANITIZER_LINKOPTS,
}


def passed_variables(caller: Mapping[str, str], globs: Sequence[str]) -> dict[str, str]:
    """The caller's variables that the globs name. Only its exact name passes one of BASE."""
    return {
        name: value
        for name, value in sorted(caller.items())
        if any(fnmatch.fnmatchcase(name, glob) for glob in globs)
        and re.fullmatch(rf"(?!TFCI(_|$)){VARIABLE_NAME}", name)
        and name not in (*BASH_OWN, *ADDRESSES, *CERTIFICATES)
        and (name not in BASE or name in globs)
    }


def certificate_paths(caller: Mapping[str, str]) -> dict[str, Path]:
    paths = {name: Path(caller[name]).resolve() for name in CERTIFICATES if caller.get(name)}
    return {name: path for name, path in paths.items() if path.exists()}


def step_variables(plan: Plan, step: Step, site: Site, sandbox: Sandbox) -> dict[str, str]:
    caller, secrets = site.workspace.caller, site.workspace.secrets
    planned = secrets.refill_all(plan.passed_env | plan.variables)
    if site.copy:
        checkout = Paths(checkout=str(site.workspace.project.root))
        planned = checkout.move_all(planned, Paths(checkout=str(site.root)))
    variables = {
        "HOME": str(sandbox.slot.home),
        "USER": user_name(),
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        **{name: caller[name] for name in (*ADDRESSES, *CERTIFICATES) if name in caller},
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

    if settings.ASAN.is_on(planned) and not site.workspace.project.is_bazel_workspace:
        for name, flags in _SANITIZER_VARIABLES.items():
            variables[name] = " ".join([*flags, variables.get(name, "")]).strip()
    if plan.upstream:
        variables = _for_upstream(variables, plan, sandbox)

    path = variables["PATH"]
    if "PATH" in planned and caller.get("PATH"):
        # In `PATH=tools:$PATH`, an env means the step's PATH and not the caller's.
        path = path.replace(caller["PATH"], sandbox.variables["PATH"])
    return variables | {
        "PATH": f"{sandbox.slot.shims}:{path}",
        # Upstream's scripts then load no envs and start no second container.
        settings.DOCKER_ENABLE.name: "0",
        settings.OUTPUT_DIR.name: str(sandbox.slot.output),
        settings.ROOT_VARIABLE: str(site.root),
        settings.DATE_VARIABLE: plan.date,
        settings.SLOT_VARIABLE: str(sandbox.slot.work),
    }


def _for_upstream(variables: dict[str, str], plan: Plan, sandbox: Sandbox) -> dict[str, str]:
    # Those envs are loaded already, and tfci writes the page itself.
    kept = {name: value for name, value in variables.items() if name != EXTRA_ENVS}
    kept |= {settings.INDEX_HTML.name: "0", "GIT_CONFIG_SYSTEM": str(sandbox.slot.system_gitconfig)}
    if plan.host_programs:
        kept["TMPDIR"] = str(sandbox.slot.temporary)  # the host has to see what they hand over
    return kept
