"""Remote execution and remote caches: Bazel's options, and whether they had their effect."""

import re
from collections.abc import Iterator, Mapping

from tfci.config import settings
from tfci.model.plan import Plan
from tfci.model.record import Record
from tfci.util.errors import UsageError

_ON_LOOPBACK = re.compile(r"(\w+://)?([^/@]*@)?(localhost|127\.[\d.]+|\[::1\])(:\d+)?(/.*)?")


def _executor(values: Mapping[str, str]) -> str:
    return settings.REMOTE_EXECUTOR.text(values) if settings.RBE.is_on(values) else ""


def _cache(values: Mapping[str, str]) -> str:
    if not settings.CACHE_READ.is_on(values):
        return _executor(values)
    return settings.REMOTE_CACHE.text(values) or settings.REMOTE_EXECUTOR.text(values)


def executes_remotely(plan: Plan, values: Mapping[str, str]) -> bool:
    return bool(_executor(values)) and not plan.replay


def is_on_loopback(values: Mapping[str, str]) -> bool:
    return any(_ON_LOOPBACK.fullmatch(address) for address in (_executor(values), _cache(values)))


def check_settings(values: Mapping[str, str]) -> Iterator[str]:
    """Raises, or yields warnings."""
    if settings.RBE.is_on(values) and not _executor(values):
        raise UsageError(
            f"remote execution is on, but {settings.REMOTE_EXECUTOR.name} is empty",
            "set it to the service's address, such as grpcs://rbe.example.com, or leave out rbe.",
        )
    for word in settings.REMOTE_PROPERTIES.words(values) if _cache(values) else ():
        if not re.match(r"[^=]+=", word):
            raise UsageError(
                f"{settings.REMOTE_PROPERTIES.name} has '{word}', which is not NAME=VALUE",
                "separate properties with spaces, as in 'OSFamily=linux Pool=large'.",
            )
    if settings.CACHE_READ.is_on(values) and not _cache(values):
        yield f"{settings.REMOTE_CACHE.name} is empty, so this run uses no remote cache."


def bazel_options(plan: Plan, values: Mapping[str, str]) -> tuple[str, ...]:
    """A replay only reads the cache, under the keys that the original's actions had."""
    if not _cache(values) or plan.is_cold:
        return ()
    toolchain = plan.toolchain.id if plan.toolchain else ""
    options = {
        "remote_executor": "" if plan.replay else _executor(values),
        "remote_cache": _cache(values),
        "remote_instance_name": settings.REMOTE_INSTANCE.text(values),
        "credential_helper": settings.REMOTE_HELPER.text(values),
        "remote_upload_local_results": str(settings.CACHE_PUSH.is_on(values)).lower(),
        # Bazel's keys cover a tool's path and not its contents.
        "action_env": toolchain and f"TFCI_TOOLCHAIN={toolchain}",
        "host_action_env": toolchain and f"TFCI_TOOLCHAIN={toolchain}",
    }
    properties = settings.REMOTE_PROPERTIES.text(values).replace("{toolchain}", toolchain)
    return (
        *(f"--{name}={value}" for name, value in options.items() if value),
        *(f"--remote_default_exec_properties={each}" for each in properties.split()),
    )


def fallback_warning(record: Record) -> str | None:
    """Bazel itself builds locally without a word, if a flag or an rc file makes it."""
    asked = settings.RBE.is_on(record.variables) or any(
        "execution" in call.remote for call in record.bazel_calls
    )
    if not asked or record.replay:
        return None
    if not record.bazel_calls:
        return "remote execution is on, but tfci saw no Bazel build, so all the work was local."
    actions = record.actions
    if not actions.local:
        return None
    return (
        f"remote execution is on, but {actions.local} of {actions.local + actions.remote} executed "
        "actions fell back to this machine. Look for a strategy flag, --remote_local_fallback, "
        "and targets that are tagged local or no-remote."
    )
