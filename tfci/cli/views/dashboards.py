"""What is said of a site that was built."""

from msgspec.structs import asdict

from tfci.cli.console import Console
from tfci.dashboard.build import SiteOptions, SiteUpdate
from tfci.dashboard.found import Skipped

_MOST_SKIPS_LISTED = 20


def report(console: Console, site: SiteOptions, built: SiteUpdate, url: str) -> None:
    warn_of_skipped(console, built.skipped)
    if not built.runs:
        console.notice("there are no runs to show. `tfci run JOB` makes one.")
    if built.only_here:
        console.aside(f"{built.only_here} run(s) stay from earlier builds; --prune drops them.")
    counts = {"new": len(built.added), "removed": built.removed, "skipped": len(built.skipped)}
    changes = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    console.out.line(f"{built.runs} run(s) ({changes or 'no change'}): ", (url, "bold"))
    skipped = [{"file": each.found.address, "reason": each.reason} for each in built.skipped]
    console.json(
        {"folder": str(site.folder), "url": url, "runs": built.runs}
        | {"added": len(built.added), "removed": built.removed, "skipped": skipped}
        | {key: value for key, value in asdict(built.health).items() if key != "format"}
    )


def warn_of_skipped(console: Console, skipped: list[Skipped]) -> None:
    for each in skipped[:_MOST_SKIPS_LISTED]:
        console.warning(f"skipped a file in {each.found.top}: {each.reason}.")
    if len(skipped) > _MOST_SKIPS_LISTED:
        console.warning(f"skipped {len(skipped) - _MOST_SKIPS_LISTED} more; --json lists them all.")


def warn_of_publishing(console: Console, site: SiteOptions, built: SiteUpdate) -> None:
    folder, repository = site.folder, site.repository
    if private := sum(run.kind == "uncommitted" for run in built.added):
        console.notice(
            f"{private} new run(s) had uncommitted files, which the dashboard now holds."
        )
    is_in_checkout = repository and folder.is_relative_to(repository.top)
    if repository and is_in_checkout and not repository.ignored([str(folder / "index.html")]):
        console.notice(f"git does not ignore {folder}, so later runs record it as a change.")
