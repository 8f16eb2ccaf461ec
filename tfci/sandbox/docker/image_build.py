"""Building the configured image. That takes the docker command, as docker-py has no BuildKit."""

import os
import subprocess
import tempfile
from pathlib import Path

from tfci.model.reporter import Reporter
from tfci.sandbox.base import ImageBuild
from tfci.util.errors import InfrastructureError

BUILDKIT_HINT = "install the docker command and its buildx plugin."

_LAST_LINES = 20


def build_image(name: str, build: ImageBuild, root: Path, reporter: Reporter) -> str:
    """Returns the image's id."""
    with tempfile.TemporaryDirectory() as scratch, reporter.progress(f"Building {name}"):
        id_file = Path(scratch, "id")
        options = [f"--iidfile={id_file}", f"--cache-from={name}"]
        options += [f"--tag={name}"] if build.tag else []
        hint = "check TFCI_DOCKER_REBUILD_ARGS and the Dockerfile."
        _docker(["build", *options, *build.arguments], root, f"build {name}", hint)
        built = id_file.read_text().strip()
    if build.push:
        with reporter.progress(f"Pushing {name}"):
            _docker(["push", name], root, f"push {name}", "check the network and `docker login`.")
    return built


def _docker(arguments: list[str], root: Path, action: str, hint: str) -> None:
    try:
        done = subprocess.run(
            ["docker", *arguments],
            cwd=root,
            # An attestation has the time in it, so a cached build would get another digest.
            env={"BUILDX_NO_DEFAULT_ATTESTATIONS": "1", **os.environ, "DOCKER_BUILDKIT": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
    except FileNotFoundError:
        raise InfrastructureError(
            f"cannot {action}: docker is not on PATH", BUILDKIT_HINT
        ) from None
    if done.returncode:
        said = "\n".join(os.fsdecode(done.stdout).strip().splitlines()[-_LAST_LINES:])
        lacks_buildx = "buildx component" in said
        raise InfrastructureError(
            f"cannot {action}:\n{said}", BUILDKIT_HINT if lacks_buildx else hint
        )
