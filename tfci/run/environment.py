"""The variables that a step sees. The rule is the same in every sandbox."""

import shlex

from tfci.config import settings
from tfci.config.pass_env import ADDRESSES, CERTIFICATES
from tfci.model.configured import Step
from tfci.model.paths import Paths
from tfci.model.plan import Plan
from tfci.registry import INTEGRATIONS
from tfci.sandbox.base import Sandbox, user_name
from tfci.sandbox.kinds import uses_image
from tfci.sandbox.slurm_gpus import keep_to_assigned_gpus
from tfci.session import Session
from tfci.worktree import Worktree


def step_variables(
    plan: Plan, step: Step, sandbox: Sandbox, session: Session, worktree: Worktree
) -> dict[str, str]:
    caller, secrets, root = session.caller, session.secrets, sandbox.root
    planned = secrets.refill_all(plan.passed_env | plan.variables)
    if root != worktree.project.root:
        planned = Paths(checkout=str(worktree.project.root)).move_all(
            planned, Paths(checkout=str(root))
        )
    variables = {
        "HOME": str(sandbox.slot.home),
        "USER": user_name(),
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        **{name: caller[name] for name in (*ADDRESSES, *CERTIFICATES) if name in caller},
        **sandbox.variables,
    }
    if sandbox.tools:
        variables[settings.TOOLS_VARIABLE] = str(sandbox.tools)
    if plan.source.commit_time is not None:
        variables["SOURCE_DATE_EPOCH"] = str(plan.source.commit_time)
    variables |= {name: value for name, value in planned.items() if name not in secrets.declared}
    variables |= sandbox.carried | secrets.refill_all(step.env)
    available = {**caller, **planned}
    variables |= {name: available[name] for name in step.secrets if name in available}

    if plan.release:
        variables[settings.VERSION_VARIABLE] = plan.release.version
    if plan.inputs:
        variables[settings.INPUT_VARIABLE] = str(sandbox.slot.inputs)

    keep_to_assigned_gpus(variables, in_container=uses_image(sandbox.facts.kind))
    for integration in INTEGRATIONS:
        integration.edit_variables(variables, plan, step, sandbox)
    path = variables["PATH"]
    if "PATH" in planned and "PATH" not in sandbox.carried and caller.get("PATH"):
        # In `PATH=tools:$PATH`, an env means the step's PATH and not the caller's.
        path = path.replace(caller["PATH"], sandbox.variables["PATH"])
    return variables | {
        **sandbox.overrides,
        "PATH": f"{sandbox.slot.shims}:{path}",
        # Upstream's scripts then load no envs and start no second container.
        settings.DOCKER_ENABLE.name: "0",
        settings.OUTPUT_DIR.name: str(sandbox.slot.output),
        settings.ROOT_VARIABLE: str(root),
        settings.DATE_VARIABLE: plan.date,
        settings.SLOT_VARIABLE: str(sandbox.slot.work),
        settings.ENV_FILE_VARIABLE: str(sandbox.slot.env_file),
    }


def special_command(plan: Plan, step: Step, sandbox: Sandbox) -> str | None:
    return next(filter(None, (each.command(plan, step, sandbox) for each in INTEGRATIONS)), None)


def in_working_directory(step: Step) -> str:
    """Its command stays on its line, which bash's messages give."""
    folder = shlex.quote(f"./{step.working_directory}")
    change = f"cd {folder}; unset OLDPWD; " if step.working_directory != "." else ""
    return change + step.run
