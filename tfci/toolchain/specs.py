"""Which packages a configuration asks for."""

import re
from collections.abc import Mapping, Sequence

from tfci.config import settings
from tfci.config.compose import Config
from tfci.config.substitution import substituted
from tfci.model.plan import Toolchain
from tfci.util.errors import UsageError

PLATFORM = "linux-64"
GLIBC = "2.28"
PYPI_PREFIX = "pypi:"

# Steps are bash, and an assembled image has no C library of its own.
_BASE = ("bash", "coreutils", f"sysroot_{PLATFORM}={GLIBC}")


def package_name(spec: str) -> str:
    return re.split(r"[^\w.:-]", spec, maxsplit=1)[0].lower()


def asked_for(*toolchains: Toolchain | None) -> set[str]:
    """The packages that any of their specs names."""
    return {package_name(spec) for each in toolchains if each for spec in each.specs}


def requested_specs(
    config: Config, job_tools: Sequence[str], passed: Mapping[str, str]
) -> tuple[str, ...]:
    """Sorted, so that they identify a toolchain. Empty if the configuration needs none."""
    tools = settings.TOOLS.words(config.values)
    if not tools:
        return ()
    for spec in tools:
        if not re.fullmatch(settings.TOOL_SPEC, spec):
            raise UsageError(
                f"{config.place(settings.TOOLS.name)}: '{spec}' is not a package",
                f"{settings.TOOL_SPEC_HINT} A mirror goes in {settings.TOOLS_CHANNEL.name}.",
            )
    if python := settings.PYTHON_VERSION.text(config.values):
        if not (version := re.fullmatch(r"(\d+(?:\.\d+){1,2})(t|-ft)?", python)):
            raise UsageError(
                f"{config.place(settings.PYTHON_VERSION.name)}: '{python}' is not a Python version",
                "give one such as 3.11, or 3.14t for a free-threaded one.",
            )
        tools += [f"python={version[1]}", *["python-freethreading"] * bool(version[2])]
    of_the_job = [_of_a_job(each, {**passed, **config.variables}) for each in job_tools]
    return with_the_base(_with_defaults(tools, of_the_job))


def with_the_base(specs: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(set(_with_defaults(specs, _BASE))))


def _with_defaults(specs: Sequence[str], defaults: Sequence[str]) -> list[str]:
    named = set(map(package_name, specs))
    return [*specs, *(spec for spec in defaults if package_name(spec) not in named)]


def _of_a_job(tool: str, variables: Mapping[str, str]) -> str:
    if not re.fullmatch(settings.TOOL_SPEC, spec := substituted(tool, variables)):
        raise UsageError(
            f"the tool '{tool}' is '{spec}', which is not a package", settings.TOOL_SPEC_HINT
        )
    return spec
