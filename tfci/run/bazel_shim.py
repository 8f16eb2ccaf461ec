"""Setting up bazel.sh for a run, with the options that follow from its Plan."""

import shlex
from pathlib import Path

from tfci.model.plan import fingerprint
from tfci.sandbox.base import Request, Sandbox

_SHIM = Path(__file__).with_name("bazel.sh")
# To Bazel 0 means for ever. tfci ends the server itself then, so this counts only if it is killed.
_IDLE_SECONDS_IF_NOT_WARM = 60


def shims_folder(sandbox: Sandbox) -> Path:
    return sandbox.slot.scratch / "bin"


def events_folder(sandbox: Sandbox) -> Path:
    return sandbox.slot.scratch / "events"


def install_shim(sandbox: Sandbox, request: Request) -> None:
    scratch = sandbox.slot.scratch
    for folder in (shims_folder(sandbox), events_folder(sandbox), scratch / "calls"):
        folder.mkdir()
    for name in ("bazel", "bazelisk"):
        shim = shims_folder(sandbox) / name
        shim.write_bytes(_SHIM.read_bytes())
        shim.chmod(0o755)
    (scratch / "idle_seconds").write_text(f"{request.idle_seconds or _IDLE_SECONDS_IF_NOT_WARM}\n")
    lines = [f"{command} {shlex.quote(option)}\n" for command, option in _options(sandbox, request)]
    (scratch / "bazelrc").write_text("".join(lines), encoding="utf-8")


def _options(sandbox: Sandbox, request: Request) -> list[tuple[str, str]]:
    options = [
        # The server's debug log has every option's value, secret or not.
        ("startup", "--host_jvm_args=-Djava.util.logging.config.file=/dev/null"),
        ("common", f"--repository_cache={request.cache.bazel}/downloads"),
    ]
    if request.disk_cache:
        # Bazel's keys cover a tool's path and not its contents, so each set of tools has its own.
        tools = fingerprint(request.toolchain and request.toolchain.id, sandbox.facts.image_id)
        options.append(("build", f"--disk_cache={request.cache.bazel}/disk/{tools}"))
    if sandbox.tools:
        # With a strict action environment, actions and tests would get the system's tools.
        path = sandbox.variables["PATH"]
        options += [
            ("build", f"--{kind}=PATH={path}") for kind in ("action_env", "host_action_env")
        ]
        if sandbox.tools.is_relative_to("/tmp"):
            # Bazel's own sandbox has a fresh /tmp.
            options.append(("build", f"--sandbox_add_mount_pair={sandbox.tools}"))
    return options
