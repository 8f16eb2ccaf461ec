"""tfci bisect"""

import os

from msgspec.structs import replace

from tfci.cli.console import Console
from tfci.cli.job_options import TargetOptions
from tfci.cli.options import option
from tfci.cli.searching import SearchFlags, TrialReporter, search
from tfci.config.jobs import Job
from tfci.search.commit_range import commit_range
from tfci.session import Session
from tfci.worktree import Worktree


class Options(TargetOptions, SearchFlags):
    usage = "tfci bisect --good REV [options] (JOB | SCRIPT | -- COMMAND...)"
    good: str = option("REV", "a commit where it passes", required=True)
    bad: str = option("REV", "one where it fails (default: HEAD)", default="HEAD")


def execute(options: Options, session: Session, console: Console) -> int:
    within = os.path.relpath(os.curdir, session.checkout.project.root)

    def job(worktree: Worktree) -> Job:
        return options.job_in(worktree, worktree.project.root / within)

    session = replace(session, reporter=TrialReporter(console))
    with (
        options.placed(session) as session,
        commit_range(session, job, options.of_the_job, options.good, options.bad) as subject,
    ):
        report, document = search(subject, options, session, console)
    console.json(document)
    return 0 if report.causes else 1
