"""tfci dashboard"""

from contextlib import suppress

from msgspec.structs import replace

from tfci.cli import values
from tfci.cli.console import Console
from tfci.cli.options import BaseOptions, option, positional, switch
from tfci.cli.views.dashboards import report, warn_of_publishing, warn_of_skipped
from tfci.dashboard.build import build
from tfci.dashboard.site import keep_building, site_options
from tfci.session import Session
from tfci.util.errors import INTERRUPTED, UsageError


class Options(BaseOptions):
    sources: list[str] = positional(
        "SOURCE",
        "a checkout; a folder or bucket with bundles or records; or one such file "
        "(default: this checkout)",
        nargs="*",
    )
    output: str | None = option("DIR", "default: build_output/dashboard", "-o")
    serve: bool = switch("show it on loopback, and pick up new runs")
    port: int = option(None, "default: a free one", type=values.port, default=0)
    prune: bool = switch("drop the dashboard's runs that no SOURCE has")
    days: int | None = option("N", "drop the runs that are more than N days old", type=values.count)
    branch: str | None = option("NAME", "the default branch (default: the remote's, else main)")
    diff_lines: int | None = option(
        "N",
        "show up to N changed lines of source in a comparison (default: 400)",
        type=values.number,
    )


def execute(options: Options, session: Session, console: Console) -> int:
    if options.port and not options.serve:
        raise UsageError("--port is for --serve", "add --serve.")
    site = site_options(
        session,
        options.sources,
        options.output,
        options.days,
        prune=options.prune,
        is_a_view=options.serve,
    )
    site = replace(site, branch=options.branch, diff_lines=options.diff_lines)
    if not options.serve:
        built = build(site, session.reporter)
        report(console, site, built, (site.folder / "index.html").as_uri())
        warn_of_publishing(console, site, built)
        return 0
    from tfci.dashboard.serve import serving

    with serving(site.folder, options.port) as url:
        built = build(site, session.reporter)
        # An interrupt is how this is meant to end, so it gets no error message.
        with suppress(KeyboardInterrupt):
            report(console, site, built, url)
            if options.output:
                warn_of_publishing(console, site, built)
            console.aside("New runs appear by themselves. Ctrl-C stops this.")
            for newer in keep_building(session, site):
                told, built = {each.reason for each in built.skipped}, newer
                warn_of_skipped(
                    console, [each for each in newer.skipped if each.reason not in told]
                )
    return INTERRUPTED
