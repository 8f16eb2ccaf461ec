"""Bazelisk, for a run whose toolchain has no Bazel."""

import shlex
import shutil
from pathlib import Path

from tfci.integrations.bazel.version import VERSION_VARIABLE, is_workspace, locked_version
from tfci.model.plan import Replay
from tfci.sandbox.base import Sandbox


def prepare(sandbox: Sandbox, replay: Replay | None) -> list[str]:
    """Returns the lines of sh with which bazel.sh starts."""
    request = sandbox.request
    if locked_version(request.toolchain):
        return ["choices=bazel"]
    lines = [
        "choices='bazelisk bazel'",
        _default("BAZELISK_HOME", request.build_cache / "bazelisk"),
    ]
    if sandbox.tools and not request.image:
        # An assembled image has no certificates where bazelisk looks for them.
        lines.append(_default("SSL_CERT_FILE", sandbox.tools / "ssl/cacert.pem"))
    if replay and replay.bazel_version:
        lines.append(f"export {VERSION_VARIABLE}={shlex.quote(replay.bazel_version)}")
    if is_workspace(request.root) and (own := callers_bazelisk()):
        shutil.copy(own, sandbox.slot.scratch / "bazelisk")
    return lines


def _default(name: str, value: Path) -> str:
    return f'[ -n "${name}" ] || export {name}={shlex.quote(str(value))}'


def callers_bazelisk() -> Path | None:
    """The one on this machine's PATH, if it can run in any container. It is linked statically."""
    for found in filter(None, map(shutil.which, ("bazelisk", "bazel"))):
        path = Path(found).resolve()
        if path.name == "bazelisk.js":  # npm's starter, which has the binaries beside it
            path = path.with_name("bazelisk-linux_amd64")
        if path.name.startswith("bazelisk") and path.is_file():
            with path.open("rb") as program:
                if program.read(4) == b"\x7fELF":
                    return path
    return None
