"""A first job for a Bazel workspace."""

import re

from tfci.config.project import Project
from tfci.init.proposal import COMPILER, ONLY_BUILD, Channel, Proposal
from tfci.integrations.bazel.version import BAZEL_VERSION, declared_version, is_workspace

VERSION_FILE = "MODULE.bazel"

_WITHOUT_A_WISH = "7.7.1"  # as in the shipped envs


def recognises(project: Project) -> bool:
    return is_workspace(project.root)


def propose(project: Project, channel: Channel) -> Proposal:
    wanted, file = declared_version(project) or (_WITHOUT_A_WISH, "")
    can_lock = re.fullmatch(BAZEL_VERSION, wanted) and channel.can_install(
        [f"bazel={wanted}", COMPILER]
    )
    note = (
        f"{file} asks for a Bazel that cannot be locked, so the job uses bazelisk. "
        "Put that on your PATH."
    )
    bazel = "bazel $TFCI_BAZEL_BAZELRC_ARGS $mode $TFCI_BAZEL_COMMON_ARGS //..."
    return Proposal(
        platform_tools=(f"bazel={wanted}", COMPILER) if can_lock else (COMPILER,),
        steps={"test": [f"if {ONLY_BUILD}; then mode=build; else mode=test; fi", bazel]},
        reports=(),
        records_downloads=False,  # Bazel downloads on its own, and its server would not stay warm
        notes=() if can_lock else (note,),
    )
