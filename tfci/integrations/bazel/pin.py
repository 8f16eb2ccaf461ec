"""Making bazelisk take the Bazel that the original ran, whatever `latest` or `7.x` means now."""

import re

from msgspec.structs import replace

from tfci.config.project import Project
from tfci.integrations.bazel.version import VERSION_VARIABLE, declared_version
from tfci.model.plan import BAZEL_VERSION, Plan
from tfci.model.recipe import Recipe
from tfci.replay.adapt import ReplayOptions


def with_bazel_pinned(plan: Plan, recipe: Recipe, choices: ReplayOptions, project: Project) -> Plan:
    in_files, _ = declared_version(project) or ("", "")
    asked = (plan.passed_env | plan.variables).get(VERSION_VARIABLE) or in_files
    is_a_fork_or_path = "/" in asked  # the bare version would mean another program
    other_code_decides = (choices.here or choices.commit) and re.fullmatch(BAZEL_VERSION, asked)
    is_chosen = VERSION_VARIABLE in choices.settings or plan.locked_bazel
    if not plan.replay or is_a_fork_or_path or other_code_decides or is_chosen:
        return plan
    return replace(plan, replay=replace(plan.replay, bazel_version=recipe.bazel_version))
