"""tfci dashboard"""

import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from tfci.cli.console import Console
from tfci.cli.invocation import Invocation
from tfci.config import settings
from tfci.dashboard.build import Built, Request, build
from tfci.dashboard.found import Skipped
from tfci.dashboard.sources import source_at
from tfci.model import files
from tfci.model.errors import TfciError, UsageError, as_tfci_error
from tfci.model.fingerprint import fingerprint
from tfci.model.record import EXIT_CODES
from tfci.replay.download import is_url
from tfci.store.place import Place

_SHORTEST_PAUSE = 1  # seconds
_LONGEST_PAUSE = 30  # always for a bucket, whose listings are billed
_MOST_SKIPS_LISTED = 20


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
    request = Request(
        sources=sources,
        folder=folder,
        prune=options.prune or is_only_a_view,
        days=options.days,
        repository=invocation.repository,
    )
    if options.serve:
        _serve(invocation, request)
        return EXIT_CODES["interrupted"]
    built = build(request, invocation.reporter)
    _report(invocation, request, built, (folder / "index.html").as_uri())
    _warn_of_publishing(invocation, built, folder)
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
        return invocation.cache.dashboards / fingerprint(sources, invocation.options.days)
    root = invocation.project_if_any.root if invocation.project_if_any else Path.cwd()
    return files.make_ignored(root / settings.OUTPUT_DIR.default).resolve() / "dashboard"


def _report(invocation: Invocation, request: Request, built: Built, url: str) -> None:
    console = invocation.console
    _warn_of(console, built.skipped)
    if not built.runs:
        console.notice("there are no runs to show. `tfci run JOB` makes one.")
    if built.only_here:
        console.aside(f"{built.only_here} run(s) stay from earlier builds; --prune drops them.")
    counts = {"new": len(built.added), "removed": built.removed, "skipped": len(built.skipped)}
    changes = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    console.out.line(f"{built.runs} run(s) ({changes or 'no change'}): ", (url, "bold"))
    skipped = [{"file": each.found.address, "reason": each.reason} for each in built.skipped]
    console.json(
        {"folder": str(request.folder), "url": url, "runs": built.runs}
        | {"added": len(built.added), "removed": built.removed, "skipped": skipped}
    )


def _warn_of(console: Console, skipped: list[Skipped]) -> None:
    for each in skipped[:_MOST_SKIPS_LISTED]:
        console.warning(f"skipped a file in {each.found.top}: {each.reason}.")
    if len(skipped) > _MOST_SKIPS_LISTED:
        console.warning(f"skipped {len(skipped) - _MOST_SKIPS_LISTED} more; --json lists them all.")


def _warn_of_publishing(invocation: Invocation, built: Built, folder: Path) -> None:
    console, repository = invocation.console, invocation.repository
    if private := sum(run.kind == "uncommitted" for run in built.added):
        console.notice(f"{private} new run(s) had uncommitted files, which the site now holds.")
    is_in_checkout = repository and folder.is_relative_to(repository.top)
    if repository and is_in_checkout and not repository.ignored([str(folder / "index.html")]):
        console.notice(f"git does not ignore {folder}, so later runs record it as a change.")


def _serve(invocation: Invocation, request: Request) -> None:
    from tfci.dashboard.serve import serving

    with serving(request.folder, invocation.options.port) as url:
        built = build(request, invocation.reporter)
        # An interrupt is how this is meant to end, so it gets no error message.
        with suppress(KeyboardInterrupt):
            _report(invocation, request, built, url)
            if invocation.options.output:
                _warn_of_publishing(invocation, built, request.folder)
            invocation.console.aside("New runs appear by themselves. Ctrl-C stops this.")
            _keep_building(invocation, request, built)


def _keep_building(invocation: Invocation, request: Request, built: Built) -> NoReturn:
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
        _warn_of(invocation.console, [each for each in built.skipped if each.reason not in told])
        busy = time.monotonic() - start
