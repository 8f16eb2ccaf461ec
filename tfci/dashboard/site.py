"""`tfci dashboard`: which site is meant, and keeping one that is served up to date."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfci.config.project import Project
from tfci.dashboard.build import SiteOptions, SiteUpdate, build
from tfci.dashboard.sources import source_at
from tfci.jobs.output_folder import output_folder
from tfci.session import Session
from tfci.store.abandoned import close_abandoned
from tfci.store.download import is_url
from tfci.store.place import Place
from tfci.util import files
from tfci.util.errors import TfciError, UsageError, as_tfci_error
from tfci.util.fingerprint import fingerprint
from tfci.worktree import Worktree

_SHORTEST_PAUSE = 1  # seconds
_LONGEST_PAUSE = 30  # always for a bucket, whose listings are billed


def site_options(
    session: Session,
    given: Sequence[str],
    output: str | None,
    days: int | None = None,
    *,
    prune: bool = False,
    is_a_view: bool = False,
) -> SiteOptions:
    """Without an `output`, a view is in the cache, and has only what its sources have."""
    sources = [*dict.fromkeys(map(source_at, given))] or [Place(str(session.store.runs_folder))]
    if output and is_url(output):
        raise UsageError(
            f"-o takes a folder, not {output}",
            "write a folder, and copy it, as with `aws s3 sync`.",
        )
    if output:
        folder = Path(output).resolve()
    elif is_a_view:
        files.make_ignored(session.cache.folder, 0o700)
        folder, prune = session.cache.dashboards / fingerprint(sources, days), True
        files.hold(folder)
    else:
        here = session.checkout_if_any or Worktree(Project(Path.cwd()))
        folder = files.make_ignored(output_folder(here)) / "dashboard"
    for source in sources:
        if source.local and source.local.is_relative_to(folder):
            raise UsageError(
                f"the source {source} is in the dashboard's own folder",
                "leave it out: a dashboard keeps the runs that it has.",
            )
    return SiteOptions(
        sources=sources,
        folder=folder,
        prune=prune,
        days=days,
        repository=session.repository,
        own_reports=session.store.why_reports,
    )


def keep_building(session: Session, site: SiteOptions) -> Iterator[SiteUpdate]:
    has_bucket = any(source.local is None for source in site.sources)
    trouble, busy = "", 0.0
    while True:
        pause = _LONGEST_PAUSE if has_bucket else max(_SHORTEST_PAUSE, 4 * busy)
        time.sleep(min(pause, _LONGEST_PAUSE))
        start = time.monotonic()
        try:
            close_abandoned(session.store)
            yield build(site, session.reporter)
            trouble = ""
        except (TfciError, OSError) as raised:
            if (message := as_tfci_error(raised).message) != trouble:
                session.reporter.warning(f"{message}. The dashboard stays as it is for now.")
            trouble = message
        busy = time.monotonic() - start
