"""The Bazel version that a project asks bazelisk for."""

import re

from tfci.config.project import LOCK_FILE, Project
from tfci.util.errors import UsageError
from tfci.util.files import text_if_any

VERSION_VARIABLE = "USE_BAZEL_VERSION"

_WHERE_IT_IS_SET = {
    ".bazeliskrc": rf"(?m)^[ \t]*{VERSION_VARIABLE}[ \t]*=[ \t]*(\S+)",
    ".bazelversion": r"\A[ \t]*([^\s#]+)",
}
_NEWEST_OF_A_KIND = r"latest(-\d+)?|last_\w+|rolling"


def declared_version(project: Project) -> tuple[str, str] | None:
    """The version as it is written, and the file that has it."""
    for name, pattern in _WHERE_IT_IS_SET.items():
        if found := re.search(pattern, text_if_any(project.root / name)):
            return found[1], name
    return None


def refuse_other_version(project: Project, locked: str) -> None:
    wanted, file = declared_version(project) or (locked, "")
    series = re.fullmatch(r"(\d+\.)[x*]", wanted)
    agrees = locked.startswith(series[1]) if series else wanted == locked
    if not agrees and not re.fullmatch(_NEWEST_OF_A_KIND, wanted):
        raise UsageError(
            f"{file} asks for Bazel {wanted!r}, but {LOCK_FILE} has {locked}",
            "make them equal, by changing that file or by changing bazel in TFCI_TOOLS and running "
            "`tfci lock`. With no bazel in TFCI_TOOLS, bazelisk fetches what the file asks for.",
        )
