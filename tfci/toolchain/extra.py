"""Tools for one shell. They are solved on their own, so that they change none of a run's."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfci.config.settings import TOOL_SPEC
from tfci.model.plan import Toolchain
from tfci.toolchain.specs import PLATFORM, PYPI_PREFIX, asked_for
from tfci.util.errors import UsageError
from tfci.util.folders import Cache


def solve_extra(words: Sequence[str], channel: str, cache: Cache) -> Toolchain:
    from tfci.toolchain import conda

    # A comma also joins the bounds of one version, as in gdb>=14,<16.
    specs = sorted({s for text in words for s in re.split(r"\s+|,(?![<>=!~])", text) if s})
    for spec in specs or [""]:
        if not re.fullmatch(TOOL_SPEC, spec) or spec.startswith(PYPI_PREFIX):
            raise UsageError(f"--with: '{spec}' is not a conda package", "write it as in gdb,vim.")
    try:
        with cache.use():
            return Toolchain(
                platform=PLATFORM, specs=(*specs,), conda=conda.Solver(channel, cache).solve(specs)
            )
    except UsageError as error:
        raise UsageError(f"--with: {error.message}", f"check the names on {channel}.") from None


def programs_asked_for(tools: Toolchain, cache: Cache) -> Iterator[str]:
    """Those of the named packages, and not of what these depend on."""
    for each in (each for each in tools.conda if each.name in asked_for(tools)):
        unpacked = Path(cache.packages, f"{each.name}-{each.version}-{each.build}")
        yield from (path.name for path in unpacked.glob("bin/*"))
