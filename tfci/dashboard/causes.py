"""Bringing the reports of `tfci why` into a site, and their words on its pages."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from tfci.dashboard.buckets import at_hand
from tfci.dashboard.failures import Reports
from tfci.dashboard.folder import SiteFolder
from tfci.dashboard.found import Found, Skipped
from tfci.dashboard.summary import shortened
from tfci.inputs.factor import Cause
from tfci.replay.why_reports import WhyReport, keep_report, read_report
from tfci.util.errors import UsageError


def take_reports(
    site: SiteFolder, found: Sequence[Found], runs: Collection[str]
) -> Iterator[Skipped]:
    """Only those about the site's own runs, since a site may be public."""
    with tempfile.TemporaryDirectory() as scratch:
        for each, path in zip(found, at_hand(found, Path(scratch)), strict=True):
            try:
                if (report := read_report(path, each.name)).bad in runs:
                    keep_report(report, site.reports)
            except UsageError as error:
                yield Skipped(each, error.message)
            except (FileNotFoundError, PermissionError) as error:
                yield Skipped(each, f"cannot read {each.name}: {error.strerror}")


def reports_in(site: SiteFolder, runs: Collection[str]) -> Reports:
    """It removes those that are damaged, or whose run has gone."""
    found: dict[str, list[WhyReport]] = {}
    for path in sorted(filter(Path.is_file, site.reports.iterdir())):
        try:
            report = read_report(path, path.name)
        except UsageError:
            continue
        if report.bad in runs:
            found.setdefault(report.bad, []).append(report)
    site.keep_only(site.reports.name, {each.file_name for all_ in found.values() for each in all_})
    return found


def in_words(cause: Cause) -> str:
    """Such as "numpy 2.3.1 to 2.4.0"."""
    if cause.kind == "commit":
        if cause.commits[1:]:
            first, *_, last = cause.commits
            return f"one of {len(cause.commits)} commits, {first[:7]} to {last[:7]}"
        lacking = ", a fix that this run lacks" * (cause.bad is None)
        return f"commit {shortened(cause.bad or cause.good or cause.name)}{lacking}"
    if cause.kind == "patch":
        return f"the uncommitted change to {shortened(cause.name)}"
    name = cause.label if cause.kind == "package" else f"{cause.kind} {cause.label}"
    good, bad = (
        "none" if it is None else shortened(it) or "empty" for it in (cause.good, cause.bad)
    )
    return f"{shortened(name)} {good} to {bad}"
