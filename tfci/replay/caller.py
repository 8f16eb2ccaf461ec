"""How much of the caller a replay gets: the machine's settings, and only its own secrets."""

from collections.abc import Mapping

from msgspec.structs import replace

from tfci.config.pass_env import ADDRESSES, machine_variables, without_logins
from tfci.replay.original import Original
from tfci.session import Session


def session_of_replay(session: Session, original: Original, settings: Mapping[str, str]) -> Session:
    """With the variables that a replay may draw on, and the secrets that it may refill."""
    environment, secrets = session.caller, session.secrets
    caller = machine_variables(environment)
    declared = {name for step in original.recipe.steps for name in step.secrets}
    secrets.declared |= declared & settings.keys() if original.foreign else declared
    secrets.learn([*settings.items(), *environment.items()])
    secrets.learn_within(settings.values())
    if (plan := original.plan) and not original.foreign:
        names = (*plan.variables, *plan.passed_env)
        secrets.learn_within(environment[name] for name in names if name in environment)
        caller |= {name: environment[name] for name in declared if name in environment}
    else:
        caller = without_logins(caller)
    secrets.learn_within(environment.get(name, "") for name in ADDRESSES)
    caller |= {name: value for name, value in settings.items() if name in declared}
    if original.foreign:
        secrets = secrets.withholding_all_but(settings.values())
        secrets.declared = declared
    return replace(session, caller=caller, secrets=secrets)
