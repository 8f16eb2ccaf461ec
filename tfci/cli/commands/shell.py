"""tfci shell"""

from tfci.cli.invocation import Invocation
from tfci.cli.replaying import begin_replay
from tfci.config.jobs import Job
from tfci.jobs import planner
from tfci.model.configured import Step
from tfci.run.shell import open_shell
from tfci.source.status import read_status
from tfci.util import clock
from tfci.util.errors import UsageError


def execute(invocation: Invocation) -> int:
    options = invocation.options
    if invocation.console.json_mode:
        raise UsageError("a shell has no JSON output", "leave out --json.")
    if options.run is None:
        if options.set or options.commit or options.job:
            raise UsageError("--set, --commit and --job need a RUN", "give one, such as `last`.")
        return _in_checkout(invocation)
    if options.envs:
        raise UsageError("a run has its own envs", "leave out -e; --set changes one variable.")
    if options.run == "-":
        raise UsageError(
            "the shell needs standard input itself", "save the text, and give its path."
        )

    original, replayer, consent = begin_replay(invocation, options.run)
    outcome = original.recipe.outcome
    with replayer.prepared(consent) as (draft, site):
        steps = draft.plan.steps
        failed = (step for step in steps if outcome and step.name == outcome.step)
        return open_shell(draft.plan, next(failed, steps[0]), site, invocation.reporter)


def _in_checkout(invocation: Invocation) -> int:
    workspace, repository = invocation.workspace, invocation.repository
    step = Step(name="shell", run="")
    job = Job("shell", (step,), pass_env=workspace.jobs.pass_env)
    config = invocation.compose(invocation.selection)
    plan = planner.make_plan(workspace, job, config, clock.today())
    for warning in plan.warnings:
        invocation.console.warning(warning)
    if repository:
        plan = planner.with_source(plan, read_status(repository), plan.root)
    return open_shell(plan, step, invocation.site, invocation.reporter)
