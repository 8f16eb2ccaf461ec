"""tfci bisect"""

import os

from tfci.cli.chosen_job import chosen_job
from tfci.cli.invocation import Invocation
from tfci.cli.replaying import home_of
from tfci.cli.searching import TrialReporter, search
from tfci.config.jobs import Job
from tfci.config.workspace import Workspace
from tfci.search.commit_range import Wanted, commit_range


def execute(invocation: Invocation) -> int:
    options = invocation.options
    within = os.path.relpath(os.curdir, invocation.project.root)

    def job(workspace: Workspace) -> Job:
        return chosen_job(invocation, workspace, workspace.project.root / within)

    wanted = Wanted(job, None if options.envs is None else ",".join(options.envs))
    reporter = TrialReporter(invocation.console)
    with commit_range(wanted, options.good, options.bad, home_of(invocation), reporter) as subject:
        return search(invocation, subject, reporter)
