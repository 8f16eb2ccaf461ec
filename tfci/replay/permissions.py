"""What a foreign Plan asks for beyond a plain container."""

from collections.abc import Collection, Iterator

from tfci.config import settings
from tfci.model.plan import Plan
from tfci.run.request import docker_words
from tfci.sandbox.docker.args import mount_source, split_options
from tfci.util.masking import Secrets

PERMISSIONS = ("host", "mounts", "devices", "privileges")

_DEVICES = ("--device", "--gpus")
_PRIVILEGES = ("--cap-add", "--group-add", "--privileged", "--runtime", "--security-opt")
_PLAIN_VALUES = {
    "--network": ("none", "bridge", "default"),
    "--ipc": ("none", "private", "shareable"),
    "--privileged": ("false",),
    "--runtime": ("runc",),
    "--security-opt": ("no-new-privileges", "no-new-privileges=true", "no-new-privileges:true"),
}


def needed_permissions(
    plan: Plan, secrets: Secrets, chosen: Collection[str], *, in_place: bool
) -> dict[str, list[str]]:
    """Each permission, with what it is needed for. `chosen` names the user's own settings."""
    needs: dict[str, list[str]] = {}
    for permission, reason in _needs(plan, secrets, chosen, in_place) if plan.is_foreign else ():
        needs.setdefault(permission, []).append(secrets.mask(reason))
    return {name: needs[name] for name in PERMISSIONS if name in needs}


def _needs(
    plan: Plan, secrets: Secrets, chosen: Collection[str], in_place: bool
) -> Iterator[tuple[str, str]]:
    if plan.sandbox.kind == "host":
        yield "host", "it runs outside Docker, with all your rights"
    elif in_place:
        yield "mounts", "it can change this folder, which is not in git and so cannot be cloned"
    builds = plan.sandbox.kind != "host" and plan.sandbox.image and not plan.sandbox.pins
    if builds and settings.REBUILD.is_on(secrets.refill_all(plan.variables)):
        yield "host", "it runs `docker build`, whose options can reach this machine"
    channel = settings.TOOLS_CHANNEL.text(plan.variables)
    is_trusted = channel == settings.TOOLS_CHANNEL.default or settings.TOOLS_CHANNEL.name in chosen
    if plan.toolchain and not is_trusted:
        yield "host", f"it unpacks packages from {channel} on this machine"
    # The real words: an env file could hide options inside what it calls a secret.
    for name, value in split_options(docker_words(plan, secrets)):
        if value in _PLAIN_VALUES.get(name, ()):
            continue
        if mount_source(name, value) is not None:
            yield "mounts", f"{name} {value}"
        elif name in _DEVICES or (name, value) == ("--runtime", "nvidia"):
            yield "devices", f"{name} {value}"
        elif name in _PRIVILEGES or name in _PLAIN_VALUES:
            yield "privileges", f"{name} {value}"
