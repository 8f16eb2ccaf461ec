"""How a step of a CI service's job failed, from its output alone. Its replay is read alike."""

import re
from typing import BinaryIO

from msgspec import Struct

from tfci.logs.excerpt import find_excerpt
from tfci.logs.failed_tests import failed_tests
from tfci.logs.long_logs import read_for_errors
from tfci.logs.noise import denoiser_for
from tfci.model.record import Excerpt
from tfci.util.plain_text import without_codes

# Each service names the file of a step's script in its own way, and puts lines above the script.
_IN_THE_SCRIPT = re.compile(
    r"^\S*(?:\bbash|\bsh|[0-9a-f-]{36}(?:\.sh)?|_script): (?:eval: )?(?:line )?\d+:"
)


class StepFailure(Struct, frozen=True):
    exit_code: int | None
    excerpt: Excerpt
    tests: tuple[str, ...]
    command: int = 0  # from 1, where a step has several and the output is only that one's


def failure_in(output: BinaryIO, exit_code: int | None, started: str) -> StepFailure:
    """From where the file stands."""
    text, extent = read_for_errors(output)
    denoised = denoiser_for(started)
    excerpt = find_excerpt(
        text, lambda line: denoised(_IN_THE_SCRIPT.sub("<script>:", line)), extent=extent
    )
    return StepFailure(exit_code, excerpt, failed_tests(without_codes(text).splitlines()))
