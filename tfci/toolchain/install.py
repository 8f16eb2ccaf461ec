"""Installing a locked toolchain into the user's cache."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from tfci.model.plan import Toolchain
from tfci.model.reporter import Reporter
from tfci.util import files
from tfci.util.fingerprint import fingerprint
from tfci.util.folders import Cache

TARGET_TRIPLE = "x86_64-conda-linux-gnu"

# Raise it when _finish changes, so that older installs are not taken for current ones.
_LAYOUT = 2

# conda's own bin/bazel splits arguments at spaces and can force --batch.
_BAZEL_LAUNCHER = """\
#!/bin/sh
JAVA_HOME={prefix}/lib/jvm exec {prefix}/bin/bazel-real --install_base={prefix}/{install_base} "$@"
"""


def install(
    toolchain: Toolchain, prefix: Path | None, channel: str, cache: Cache, reporter: Reporter
) -> Path:
    """Returns the toolchain's folder. It works when mounted at `prefix`, or else where it is."""
    folder = cache.toolchains / f"{toolchain.id}-{fingerprint(_LAYOUT, prefix or cache.folder)[:6]}"
    files.hold(folder)
    if folder.exists():
        return folder
    from tfci.toolchain import conda, pypi

    size = sum(package.size for package in toolchain.packages)
    title = f"Installing the toolchain ({len(toolchain.packages)} packages, {size / 1e6:.0f} MB)"
    with reporter.progress(title, size) as on_progress, files.lock(folder.with_suffix(".lock")):
        if folder.exists():
            return folder
        for abandoned in folder.parent.glob(f"{folder.name}.draft-*"):
            files.remove(abandoned)
        # The folder appears in one move, so one that exists is complete.
        draft = folder.with_suffix(f".draft-{os.urandom(4).hex()}")
        try:
            conda.link(toolchain, draft, prefix or folder, channel, cache, on_progress)
            done = sum(package.size for package in toolchain.conda)
            for package in toolchain.pypi:
                pypi.link(package, draft / "pypi", cache)
                on_progress(done := done + package.size)
            _finish(draft, prefix or folder, is_read_only=prefix is not None)
            draft.rename(folder)
        finally:
            with suppress(OSError):  # py-rattler's threads may still be writing
                files.remove(draft)
    return folder


def _finish(folder: Path, prefix: Path, *, is_read_only: bool) -> None:
    """Makes the tools work from PATH alone, without conda's activation scripts."""
    # It lists each package's URL, and a mirror's URL can hold a password.
    files.remove(folder / "conda-meta")
    tools = folder / "bin"
    plain_names = {"sh": "bash"} | {
        tool.name.removeprefix(f"{TARGET_TRIPLE}-"): tool.name
        for tool in tools.glob(f"{TARGET_TRIPLE}-*")
    }
    for name, target in plain_names.items():
        if (tools / target).exists() and not os.path.lexists(tools / name):
            (tools / name).symlink_to(target)
    for install_base in folder.glob("share/bazel/install/*/A-server.jar"):
        launcher = tools / "bazel"
        launcher.unlink()  # it may be a hard link into the download cache
        launcher.write_text(
            _BAZEL_LAUNCHER.format(
                prefix=shlex.quote(str(prefix)),
                install_base=install_base.parent.relative_to(folder),
            )
        )
        launcher.chmod(0o755)
        if is_read_only:
            # Bazel 9 opens this for writing, and then only takes a shared lock on it.
            lock = install_base.parent.with_suffix(".lock")
            lock.unlink(missing_ok=True)
            lock.symlink_to(os.devnull)
