"""What the log of a GitHub Actions job says of its invocation."""

import re
from collections.abc import Iterator

from tfci.config import settings
from tfci.model.plan import Source

_COMMIT_VARIABLES = ("KOKORO_GIT_COMMIT", "GITHUB_SHA")
_SCRIPT = r"(?<![\w./-])[\w./-]+\.sh\b"


def tfci_step(text: str) -> tuple[str | None, dict[str, str]]:
    """The script and variables of the step that runs upstream's CI."""
    # A workflow's variables show in every step, so the script decides.
    steps = sorted(
        _steps_with_tfci(text), key=lambda s: ("ci/official" in (s[0] or ""), bool(s[0]))
    )
    return steps[-1] if steps else (None, {})


def _steps_with_tfci(text: str) -> Iterator[tuple[str | None, dict[str, str]]]:
    for part in text.split("##[group]"):
        block = part.partition("##[endgroup]")[0]
        command, _, listed = f"\n{block}".partition("\nenv:\n")
        indented = re.match(r"(?: +.*\n?)*", listed)
        pairs = re.findall(r"(?m)^ +(\w+): ?(.*)", indented[0] if indented else "")
        variables = {name: value.rstrip(" ") for name, value in pairs}
        if inline := re.search(rf"""\bTFCI=["']?([\w,]+)["']? +(?:bash +)?({_SCRIPT})""", command):
            yield inline[2], variables | {"TFCI": inline[1]}
        elif "TFCI" in variables:
            scripts = re.findall(_SCRIPT, command) if re.match(r"\s*Run ", command) else []
            yield max(scripts, key=lambda name: "ci/official" in name, default=None), variables


def into_job_container(text: str, overrides: dict[str, str]) -> str:
    """On GitHub, no_docker means that the job is in a container already."""
    overrides[settings.DOCKER_ENABLE.name] = "auto"
    pulled = re.search(r"docker pull (\S+)\n(?:(?:(?!##\[).*\n)*?Digest: (sha256:\w+))?", text)
    if pulled is None:
        return (
            "no_docker meant the job's own container, which the log does not name, so this "
            f"takes the envs' image. --set {settings.DOCKER_IMAGE.name}=... gives another."
        )
    name, digest = pulled.groups()
    image = f"{name}@{digest}" if digest and "@" not in name else name
    overrides[settings.DOCKER_IMAGE.name] = image
    return f"no_docker meant the job's own container, so this runs in its image, {image}."


def checked_out(text: str, variables: dict[str, str]) -> Source:
    """From what actions/checkout prints."""
    logged = re.search(r"git log -1 --format='?%H'?\n'?([0-9a-f]{40})\b", text)
    named = (variables.get(name, "") for name in _COMMIT_VARIABLES)
    commits = [logged[1]] if logged else [c for c in named if re.fullmatch(r"[0-9a-f]{40}", c)]
    merge = re.search(r"HEAD is now at \w+ Merge ([0-9a-f]{40}) into ([0-9a-f]{40})", text)
    remote = re.search(r"git remote add origin (\S+)", text)
    return Source(
        remote=remote[1] if remote else None,
        commit=commits[0] if commits else None,
        parents=(merge[2], merge[1]) if merge and commits else (),
    )
