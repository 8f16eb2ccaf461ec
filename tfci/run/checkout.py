"""Completing a Plan that runs in the user's own checkout."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from tfci.integrations.tensorflow.scripts import Scripts
from tfci.jobs.planner import with_source
from tfci.model.plan import Plan, Source
from tfci.run.site import Site
from tfci.source.snapshot import snapshot
from tfci.source.status import read_status


@contextmanager
def in_checkout(plan: Plan, site: Site) -> Iterator[tuple[Plan, Site]]:
    """The Plan with its source and inputs, and the Site that has the snapshot's objects."""
    workspace, repository = site.workspace, site.repository
    with tempfile.TemporaryDirectory() as changes:
        if repository:
            source = snapshot(repository, Path(changes), workspace.secrets)
            root = workspace.project.root.relative_to(repository.top).as_posix()
            plan = with_source(plan, source, root)
        if plan.upstream:
            plan = _with_refs(plan, site)
        yield replace(plan, inputs=tuple(site.inputs)), replace(site, changes=Path(changes))


def _with_refs(plan: Plan, site: Site) -> Plan:
    names = Scripts.of(plan.steps, site.workspace.project, plan.passed_env).base_refs()
    refs = site.repository.commits_of(names) if site.repository else {}
    warnings = [
        f"the job's scripts compare with {name}, which this checkout lacks. "
        f"Run `git fetch origin +{name.partition('/')[2]}:refs/remotes/{name}`."
        for name in names
        if name not in refs
    ]
    return replace(plan, refs=refs, warnings=(*plan.warnings, *warnings))


def current_status(site: Site) -> Source:
    """The commit and the changes' names, for which no file is read."""
    return read_status(site.repository) if site.repository else Source()


def current_source(site: Site) -> Source:
    if site.repository is None:
        return Source()
    with tempfile.TemporaryDirectory() as changes:
        return snapshot(site.repository, Path(changes), site.workspace.secrets)
