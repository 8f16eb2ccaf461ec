"""An interactive shell in a Plan's sandbox, with a step's variables and its command at hand."""

import shlex
import sys

from tfci.config import settings
from tfci.model.configured import Step
from tfci.model.plan import Plan
from tfci.run.environment import special_command, step_variables
from tfci.sandbox.base import Sandbox
from tfci.session import Session
from tfci.toolchain.extra import programs_asked_for
from tfci.util import files
from tfci.worktree import Worktree

_PROMPT = r"tfci:\W\$ "


def shell_in(sandbox: Sandbox, plan: Plan, step: Step, session: Session, worktree: Worktree) -> int:
    variables = step_variables(plan, step, sandbox, session, worktree)
    variables |= {settings.SHELL_VARIABLE: "1", "TERM": session.caller.get("TERM", "dumb")}
    if sandbox.extra_tools and (tools := sandbox.request.extra_tools):
        # What they depend on comes last, so that the shell has the run's own Python, for one.
        variables["PATH"] += f":{sandbox.extra_tools}/bin"
        first = files.make_empty(sandbox.slot.scratch / "asked-for")
        for name in {*programs_asked_for(tools, session.cache)}:
            (first / name).symlink_to(sandbox.extra_tools / "bin" / name)
        variables["PATH"] = f"{first}:{variables['PATH']}"
    session.reporter.shell_started(step, sandbox.facts, in_clone=bool(plan.replay or worktree.copy))
    run, folder = map(session.secrets.refill, (step.run, step.working_directory))
    special = special_command(plan, step, sandbox)
    return sandbox.interact(_command(run, folder, special), variables)


def _command(run: str, folder: str, special: str | None) -> str:
    change = f'cd "${settings.ROOT_VARIABLE}"/{shlex.quote(folder)}'
    again = f"({change} && bash -e -o pipefail -c {shlex.quote(run)} step)"
    again = f"(set -e; {special})" if special else again
    functions = f"again() {again}; export -f again; {change} || true; " if run else ""
    if not sys.stdin.isatty():
        return f"{functions}exec bash --norc"
    # The history would outlive the shell in the slot, with any secret that the command has.
    rc = f"unset HISTFILE; PS1={shlex.quote(_PROMPT)}"
    rc += f"; history -s -- {shlex.quote(run.strip())}" if run else ""
    return f"{functions}exec bash --rcfile <(printf %s {shlex.quote(rc)}) -i"
