"""Setting a Plan's sandbox up for a shell alone. Nothing is recorded."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfci.config import settings
from tfci.model.configured import Step
from tfci.model.plan import Plan, Toolchain
from tfci.run.preparation import prepare_sandbox
from tfci.run.runner import new_record
from tfci.run.sandbox_request import sandbox_request
from tfci.run.services import pin_images, serving
from tfci.run.shell import shell_in
from tfci.run.steps import run_steps
from tfci.run.worker import worker_of
from tfci.sandbox.base import Sandbox
from tfci.sandbox.kinds import open_sandbox
from tfci.session import Session
from tfci.store.recorder import Recorder
from tfci.store.runs import RunFolder
from tfci.util import clock
from tfci.worktree import Worktree


class ShellOptions(Struct, frozen=True, kw_only=True):
    at_failure: bool = False
    tools: Toolchain | None = None  # beside the Plan's own
    channel: str = settings.TOOLS_CHANNEL.default  # the user's, and never a foreign run's
    keep_warm: bool = True


def open_shell(
    plan: Plan, step: Step, session: Session, worktree: Worktree, options: ShellOptions
) -> int:
    """Returns the shell's exit code."""
    if worker := worker_of(session):
        return worker.open_shell(plan, step, session, worktree, options)
    request = sandbox_request(plan, session, worktree, keep_warm=options.keep_warm)
    request = replace(request, extra_tools=options.tools, extra_channel=options.channel)
    earlier = plan.steps.index(step) if options.at_failure else 0
    has_secrets = any(each.secrets for each in (*plan.steps[:earlier], step))
    with session.cache.use(), tempfile.TemporaryDirectory() as scratch:
        record = new_record(plan, "shell", clock.now(), session, worktree)
        run = Recorder(record, RunFolder(Path(scratch)), session.secrets, session.reporter)
        pin_images(run)
        sandbox = open_sandbox(request, session.reporter)
        try:
            with prepare_sandbox(sandbox, plan, session, worktree, None), ExitStack() as stack:
                if plan.recording:
                    from tfci.run.downloads import proxied

                    stack.enter_context(proxied(plan, sandbox, session, worktree))
                if plan.services:
                    stack.enter_context(serving(run, sandbox, session, worktree))
                if earlier:
                    step = _run_steps_before(earlier, run, sandbox, session, worktree) or step
                return shell_in(sandbox, plan, step, session, worktree)
        finally:
            try:
                sandbox.end_processes(keep_warm=request.idle_seconds > 0 and not has_secrets)
            finally:
                sandbox.slot.release()


def _run_steps_before(
    index: int, run: Recorder, sandbox: Sandbox, session: Session, worktree: Worktree
) -> Step | None:
    """Returns the one that fails, if one does."""
    run.folder.log.touch()
    run.update(sandbox=sandbox.facts, steps=run.record.steps[:index], report_globs=())
    if failed := run_steps(run, sandbox, session, worktree):
        session.reporter.warning(
            f"the earlier step '{failed.name}' fails here, so the shell opens at that step."
        )
    return failed
