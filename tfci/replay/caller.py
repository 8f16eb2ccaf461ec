"""How much of the caller a replay gets: the machine's settings, and only its own secrets."""

from collections.abc import Mapping

from tfci.model.masking import Secrets
from tfci.replay.original import Original
from tfci.run.environment import CERTIFICATES, PROXIES

_OF_THE_MACHINE = ("HOME", "PATH", "TERM", *PROXIES, *CERTIFICATES)


def caller_of_replay(
    original: Original,
    settings: Mapping[str, str],
    environment: Mapping[str, str],
    secrets: Secrets,
) -> tuple[dict[str, str], Secrets]:
    """The variables that a replay may draw on, and the secrets that it may refill.

    `secrets`, which masks all that tfci prints, learns those that turn up.
    """
    caller = {name: environment[name] for name in _OF_THE_MACHINE if name in environment}
    record = original.record
    declared = {name for step in original.recipe.steps for name in step.secrets}
    secrets.declared |= declared & settings.keys() if original.foreign else declared
    secrets.learn([*settings.items(), *environment.items()])
    secrets.learn_within(settings.values())
    if record and not original.foreign:
        names = (*record.variables, *record.passed_env)
        secrets.learn_within(environment[name] for name in names if name in environment)
        caller |= {name: environment[name] for name in declared if name in environment}
    else:
        caller = {n: value for n, value in caller.items() if n not in PROXIES or "@" not in value}
    secrets.learn_within(environment.get(name, "") for name in PROXIES)
    caller |= {name: value for name, value in settings.items() if name in declared}
    if original.foreign:
        secrets = secrets.withholding_all_but(settings.values())
        secrets.declared = declared
    return caller, secrets
