"""The Bazel version that a project asks bazelisk for."""

import re
from pathlib import Path

from tfci.config.project import LOCK_FILE, Project
from tfci.model.plan import Plan, Toolchain
from tfci.util.errors import UsageError
from tfci.util.files import text_if_any

VERSION_VARIABLE = "USE_BAZEL_VERSION"
BAZEL_VERSION = r"\d+\.\d+\.\d+(?:-pre\.\d+\.\d+)?(?:rc\d+)?"
_WORKSPACE_MARKERS = ("MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.bazel")

_WHERE_IT_IS_SET = {
    ".bazeliskrc": rf"(?m)^[ \t]*{VERSION_VARIABLE}[ \t]*=[ \t]*(\S+)",
    ".bazelversion": r"\A[ \t]*([^\s#]+)",
}
_NEWEST_OF_A_KIND = r"latest(-\d+)?|last_\w+|rolling"


def is_workspace(root: Path) -> bool:
    return any((root / marker).is_file() for marker in _WORKSPACE_MARKERS)


def locked_version(toolchain: Toolchain | None) -> str | None:
    return toolchain.version_of("bazel") if toolchain else None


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


def version_for_replay(
    plan: Plan, recorded: str | None, project: Project, other_code: bool
) -> str | None:
    """The Bazel that the original ran, whatever `latest` or `7.x` means now."""
    in_files, _ = declared_version(project) or ("", "")
    asked = (plan.passed_env | plan.variables).get(VERSION_VARIABLE) or in_files
    is_a_fork_or_path = "/" in asked  # the bare version would mean another program
    other_code_decides = other_code and re.fullmatch(BAZEL_VERSION, asked)
    is_decided = is_a_fork_or_path or other_code_decides or locked_version(plan.toolchain)
    return None if is_decided else recorded
