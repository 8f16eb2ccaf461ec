"""Keeping the report of a search between two runs, for dashboards and bundles."""

from tfci.replay.why_reports import WhyReport, keep_report
from tfci.search.report import Report
from tfci.search.subject import Subject
from tfci.store.runs import Store
from tfci.util import clock


def keep(report: Report, subject: Subject, store: Store) -> None:
    good, bad = (each.recipe.id if each else None for each in (subject.good, subject.bad))
    explained = tuple(each for each in report.tests if each not in report.unexplained)
    # With no tests left, it would read as a report on the step.
    if not good or not bad or (report.tests and not explained):
        return
    # In a range, no trial has singled out the commit.
    ranges = [each for each in report.causes if each.commits[1:]]
    kept = WhyReport(
        good=good,
        bad=bad,
        made=clock.timestamp(),
        conclusion=report.conclusion,
        tests=explained,
        causes=tuple(each for each in report.causes if each not in ranges),
        suspects=(*ranges, *report.suspects),
        trials=report.trials,
        confidence=report.confidence,
    )
    keep_report(kept, store.why_reports)
