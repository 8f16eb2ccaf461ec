"""The comparison of two builds' files as people read it."""

from tfci.cli.console import Stream
from tfci.cli.views import runs
from tfci.release.verify import FileReport

_MOST_LISTED = 30


def print_reports(out: Stream, reports: list[FileReport]) -> None:
    runs.heading(out, "Files")
    for report in reports:
        if report.is_identical:
            out.line(
                "  ", ("identical", "green"), f" {report.name} ", (f"sha256:{report.first}", "dim")
            )
            continue
        out.line("  ", ("differs", "bold red"), f" {report.name}")
        hashes = [("sha256", report.first, report.second)] if report.first and report.second else []
        found = [
            (f"{each.member}: {each.field}" if each.member else each.field, each.first, each.second)
            for each in report.differences[:_MOST_LISTED]
        ]
        for what, first, second in (*hashes, *found):
            out.line("    ", (what.replace("\n", " "), "bold"))
            out.table([(("first", "dim"), first), (("second", "dim"), second)], "      ")
        runs.print_rest(out, len(report.differences) - _MOST_LISTED, "    ")
    out.line()
