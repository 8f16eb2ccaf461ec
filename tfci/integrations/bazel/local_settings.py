"""Naming what steered Bazel but is not in the recorded tree, so that a replay lacks it."""

from collections.abc import Collection
from pathlib import Path

from tfci.integrations.bazel.version import VERSION_VARIABLE
from tfci.model.plan import Plan
from tfci.run.site import Site
from tfci.sandbox.base import Sandbox


def local_settings(
    rc_files: Collection[Path], plan: Plan, site: Site, sandbox: Sandbox
) -> tuple[str, ...]:
    top = site.top
    names, in_checkout = [], []
    for path in sorted(rc_files):
        if path.is_relative_to(top):
            in_checkout.append(str(path.relative_to(top)))
        elif path.parent in (sandbox.slot.home, Path.home()):
            names.append(f"~/{path.name}")
        elif sandbox.facts.kind == "host" and not path.is_relative_to(sandbox.slot.scratch):
            names.append(str(path))
    # In a private clone, only the steps themselves can have written an ignored file.
    if site.repository and in_checkout and not plan.replay:
        names += site.repository.ignored(in_checkout)
    if VERSION_VARIABLE in plan.passed_env:
        names.append(VERSION_VARIABLE)
    return tuple(names)
