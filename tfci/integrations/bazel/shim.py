"""Setting up bazel.sh for a run, with the options that follow from its Plan."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from tfci.config import settings
from tfci.integrations.bazel import bazelisk, remote
from tfci.integrations.bazel.policy import POLICY_OF_A_RUN, policy_option
from tfci.integrations.bazel.version import locked_version
from tfci.model.plan import Plan, Replay
from tfci.sandbox.base import Sandbox
from tfci.sandbox.kinds import uses_image
from tfci.sandbox.slurm_gpus import DEVICE_ORDER, VISIBLE_DEVICES, slurm_job
from tfci.util.fingerprint import fingerprint

_SHIM = Path(__file__).with_name("bazel.sh")
# To Bazel 0 means for ever. tfci ends the server itself then, so this counts only if it is killed.
_IDLE_SECONDS_IF_NOT_WARM = 60
_LINKOPTS = ("-fsanitize=address,undefined",)
_COPTS = (
    *_LINKOPTS,
    # Or else undefined behaviour is only printed, and its test passes.
    "-fno-sanitize-recover=all",
    "-fno-omit-frame-pointer",
    "-g1",
)
SANITIZER_VARIABLES = {"CFLAGS": _COPTS, "CXXFLAGS": _COPTS, "LDFLAGS": _LINKOPTS}
_SANITIZER_OPTIONS = (
    *(f"--copt={flag}" for flag in _COPTS),
    *(f"--linkopt={flag}" for flag in _LINKOPTS),
    "--strip=never",
)


def events_folder(sandbox: Sandbox) -> Path:
    return sandbox.slot.scratch / "events"


def install_shim(
    sandbox: Sandbox, plan: Plan, values: Mapping[str, str], repro_line: str | None
) -> None:
    scratch, request, replay = sandbox.slot.scratch, sandbox.request, plan.replay
    for folder in (events_folder(sandbox), scratch / "calls"):
        folder.mkdir()
    for name in ("bazel", "bazelisk"):
        shim = sandbox.slot.shims / name
        shim.write_bytes(_SHIM.read_bytes())
        shim.chmod(0o755)
    startup = [f"--max_idle_secs={request.idle_seconds or _IDLE_SECONDS_IF_NOT_WARM}"]
    rc_lines = _rc_lines(sandbox, plan, values)
    if repro_line:
        rc_lines.append(("build", f"--build_metadata=TFCI_REPRO={repro_line}"))
    if replay:
        startup += _restrict(sandbox, replay)
        for each in (each for each in replay.only if each.call):
            config = f"tfci_only_{each.call}" if each.patterns else ""
            (scratch / f"only.{each.call}.{each.command}").write_text(f"{config}\n")
            if config:
                rc_lines.append((f"build:{config}", "--", *each.patterns))
    elif _takes_the_policy_of_a_run(plan, request.root):
        startup.append(POLICY_OF_A_RUN)
    _write_lines(scratch / "bazelisk.env", bazelisk.prepare(sandbox, replay))
    _write_lines(scratch / "startup", startup)
    _write_lines(scratch / "bazelrc", [shlex.join(line) for line in rc_lines])


def _takes_the_policy_of_a_run(plan: Plan, root: Path) -> bool:
    if re.match(r"[0-7]\.", locked_version(plan.toolchain) or ""):  # it has no such cache
        return False
    if not (root / ".bazelrc").exists():
        return True
    from tfci.integrations.bazel.rc_files import sets_a_policy

    return not sets_a_policy(root)  # Bazel takes only one


def _write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8", "surrogateescape")


def _disk_cache(sandbox: Sandbox) -> Path:
    # Bazel's keys cover a tool's path and not its contents, so each set of tools has its own.
    request = sandbox.request
    tools = fingerprint(request.toolchain and request.toolchain.id, sandbox.facts.image_id)
    return request.build_cache / "disk" / tools


def _restrict(sandbox: Sandbox, replay: Replay) -> list[str]:
    """Returns the startup options of a replay."""
    policy = policy_option(replay, _disk_cache(sandbox))
    sandbox.slot.empty_home()
    # For a Bazel that is called by its path. bazel.sh reads this file without that line.
    _write_lines(sandbox.slot.home / ".bazelrc", [shlex.join(["startup", policy])])
    (sandbox.slot.scratch / "replay").touch()
    # In Docker, the system's rc file is part of the image.
    return [policy, "--nohome_rc", *([] if uses_image(sandbox.facts.kind) else ["--nosystem_rc"])]


def _rc_lines(sandbox: Sandbox, plan: Plan, values: Mapping[str, str]) -> list[tuple[str, ...]]:
    lines: list[tuple[str, ...]] = [
        # The server's debug log has every option's value, secret or not.
        ("startup", "--host_jvm_args=-Djava.util.logging.config.file=/dev/null"),
        ("common", f"--repository_cache={sandbox.request.build_cache}/downloads"),
        # With a remote cache, the events would name logs by their address there.
        ("build", "--nobuild_event_json_file_path_conversion"),
    ]
    if settings.DISK_CACHE.is_on(values):
        lines.append(("build", f"--disk_cache={_disk_cache(sandbox)}"))
    if plan.repeated:
        lines.append(("test", "--cache_test_results=no"))
    if settings.ASAN.is_on(values):
        lines.append(("build", *_SANITIZER_OPTIONS))
    if remote_options := remote.bazel_options(plan, values):
        lines.append(("build", *remote_options))
    is_on_the_host = not uses_image(sandbox.facts.kind)
    if slurm_job() and is_on_the_host and not remote.executes_remotely(plan, values):
        # Bazel gives tests none of the step's variables, so they would see every GPU.
        lines.append(("test", f"--test_env={VISIBLE_DEVICES}", f"--test_env={DEVICE_ORDER}"))
    if sandbox.tools:
        # With a strict action environment, actions and tests would get the system's tools.
        path = sandbox.variables["PATH"]
        lines += [("build", f"--{kind}=PATH={path}") for kind in ("action_env", "host_action_env")]
        if sandbox.tools.is_relative_to("/tmp"):
            # Bazel's own sandbox has a fresh /tmp.
            lines.append(("build", f"--sandbox_add_mount_pair={sandbox.tools}"))
    return lines
