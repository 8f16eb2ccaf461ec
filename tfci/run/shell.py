"""An interactive shell in a Plan's sandbox, with a step's variables and its command at hand."""

import shlex
import sys
from contextlib import ExitStack

from tfci.config import settings
from tfci.model.configured import Step
from tfci.model.plan import Plan
from tfci.run.environment import step_variables
from tfci.run.preparation import prepare_sandbox
from tfci.run.sandbox_request import sandbox_request
from tfci.sandbox.base import Sandbox
from tfci.sandbox.kinds import open_sandbox
from tfci.session import Session
from tfci.worktree import Worktree

_PROMPT = r"tfci:\W\$ "


def open_shell(plan: Plan, step: Step, session: Session, worktree: Worktree) -> int:
    """Returns the shell's exit code. Nothing is recorded."""
    request = sandbox_request(plan, session, worktree)
    with session.cache.use():
        sandbox = open_sandbox(request, session.reporter)
        try:
            with prepare_sandbox(sandbox, plan, session, worktree, None), ExitStack() as stack:
                if plan.recording:
                    from tfci.run.downloads import proxied

                    stack.enter_context(proxied(plan, sandbox, session, worktree))
                return shell_in(sandbox, plan, step, session, worktree)
        finally:
            try:
                sandbox.end_processes(keep_warm=request.idle_seconds > 0 and not step.secrets)
            finally:
                sandbox.slot.release()


def shell_in(sandbox: Sandbox, plan: Plan, step: Step, session: Session, worktree: Worktree) -> int:
    variables = step_variables(plan, step, sandbox, session, worktree)
    variables |= {settings.SHELL_VARIABLE: "1", "TERM": session.caller.get("TERM", "dumb")}
    session.reporter.shell_started(step, sandbox.facts, in_clone=bool(plan.replay or worktree.copy))
    return sandbox.interact(_command(session.secrets.refill(step.run)), variables)


def _command(run: str) -> str:
    again = f'(cd "${settings.ROOT_VARIABLE}" && bash -e -o pipefail -c {shlex.quote(run)} step)'
    functions = f"again() {again}; export -f again; " if run else ""
    if not sys.stdin.isatty():
        return f"{functions}exec bash --norc"
    # The history would outlive the shell in the slot, with any secret that the command has.
    rc = f"unset HISTFILE; PS1={shlex.quote(_PROMPT)}"
    rc += f"; history -s -- {shlex.quote(run.strip())}" if run else ""
    return f"{functions}exec bash --rcfile <(printf %s {shlex.quote(rc)}) -i"
