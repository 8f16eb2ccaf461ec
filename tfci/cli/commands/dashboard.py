"""tfci dashboard"""

import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from tfci.cli.invocation import Invocation
from tfci.cli.views.dashboards import report, warn_of_publishing, warn_of_skipped
from tfci.config import settings
from tfci.dashboard.build import SiteOptions, SiteUpdate, build
from tfci.dashboard.sources import source_at
from tfci.replay.download import is_url
from tfci.store.place import Place
from tfci.util import files
from tfci.util.errors import INTERRUPTED, TfciError, UsageError, as_tfci_error
from tfci.util.fingerprint import fingerprint

_SHORTEST_PAUSE = 1  # seconds
_LONGEST_PAUSE = 30  # always for a bucket, whose listings are billed


def execute(invocation: Invocation) -> int:
    options = invocation.options
    if options.port and not options.serve:
        raise UsageError("--port is for --serve", "add --serve.")
    sources = [*dict.fromkeys(map(source_at, options.sources))]
    sources = sources or [Place(str(invocation.store.runs_folder))]
    is_only_a_view = options.serve and not options.output
    folder = _folder(invocation, sources)
    for source in sources:
        if source.local and source.local.is_relative_to(folder):
            raise UsageError(
                f"the source {source} is in the site's own folder",
                "leave it out: a site keeps the runs that it has.",
            )
    request = SiteOptions(
        sources=sources,
        folder=folder,
        prune=options.prune or is_only_a_view,
        days=options.days,
        repository=invocation.repository,
    )
    if options.serve:
        _serve(invocation, request)
        return INTERRUPTED
    built = build(request, invocation.reporter)
    report(invocation, request, built, (folder / "index.html").as_uri())
    warn_of_publishing(invocation, built, folder)
    return 0


def _folder(invocation: Invocation, sources: list[Place]) -> Path:
    given = invocation.options.output
    if given and is_url(given):
        raise UsageError(
            f"-o takes a folder, not {given}", "write a folder, and copy it, as with `aws s3 sync`."
        )
    if given:
        return Path(given).resolve()
    if invocation.options.serve:
        files.make_ignored(invocation.cache.folder, 0o700)
        folder = invocation.cache.dashboards / fingerprint(sources, invocation.options.days)
        files.hold(folder)
        return folder
    root = invocation.project_if_any.root if invocation.project_if_any else Path.cwd()
    return files.make_ignored(root / settings.OUTPUT_DIR.default).resolve() / "dashboard"


def _serve(invocation: Invocation, request: SiteOptions) -> None:
    from tfci.dashboard.serve import serving

    with serving(request.folder, invocation.options.port) as url:
        built = build(request, invocation.reporter)
        # An interrupt is how this is meant to end, so it gets no error message.
        with suppress(KeyboardInterrupt):
            report(invocation, request, built, url)
            if invocation.options.output:
                warn_of_publishing(invocation, built, request.folder)
            invocation.console.aside("New runs appear by themselves. Ctrl-C stops this.")
            _keep_building(invocation, request, built)


def _keep_building(invocation: Invocation, request: SiteOptions, built: SiteUpdate) -> NoReturn:
    has_bucket = any(source.local is None for source in request.sources)
    trouble, busy = "", 0.0
    while True:
        pause = _LONGEST_PAUSE if has_bucket else max(_SHORTEST_PAUSE, 4 * busy)
        time.sleep(min(pause, _LONGEST_PAUSE))
        start, told = time.monotonic(), {each.reason for each in built.skipped}
        try:
            invocation.store.close_abandoned()
            built, trouble = build(request, invocation.reporter), ""
        except (TfciError, OSError) as raised:
            if (message := as_tfci_error(raised).message) != trouble:
                invocation.console.warning(f"{message}. The site stays as it is for now.")
            trouble = message
        warn_of_skipped(
            invocation.console, [each for each in built.skipped if each.reason not in told]
        )
        busy = time.monotonic() - start
