"""Whether a Bazel call that failed says anything about the code."""

import re

from tfci.util.errors import is_transient

OUT_OF_HEAP = 33

# A cache, an executor, the event service, the machine or Bazel itself.
_INFRASTRUCTURE = (32, 34, 36, 37, 38, 39, 45)
# A download that fails has the code of a mistake in a BUILD file, or in MODULE.bazel.
_FAILED_TO_LOAD = (1, 48)
_DOWNLOAD = re.compile(
    r"(?m)^ERROR: .*Error (?:downloading|accessing registry).*|^Error in download.*"
)
_UNREACHABLE = re.compile(r"Unknown host|Connection refused|unreachable|returned (5\d\d|429)")


def blames_infrastructure(exit_code: int, last_words: str) -> bool:
    downloads = _DOWNLOAD.findall(last_words) if exit_code in _FAILED_TO_LOAD else []
    is_cut_off = any(_UNREACHABLE.search(line) or is_transient(line) for line in downloads)
    return exit_code in _INFRASTRUCTURE or is_cut_off
