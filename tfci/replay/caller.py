"""How much of the caller a replay gets: the machine's settings, and only its own secrets."""

from collections.abc import Mapping

from msgspec import Struct

from tfci.config.project import Project
from tfci.replay.original import Original
from tfci.run.environment import ADDRESSES, CERTIFICATES
from tfci.source.git import Repository
from tfci.store.runs import Store
from tfci.util.folders import Cache
from tfci.util.masking import Secrets

_OF_THE_MACHINE = ("HOME", "PATH", "TERM", *ADDRESSES, *CERTIFICATES)


class Home(Struct, frozen=True, kw_only=True):
    """Where the user is."""

    project: Project | None
    checkout: Repository | None
    environment: Mapping[str, str]
    secrets: Secrets  # masks all that tfci prints
    store: Store
    cache: Cache

    @property
    def root(self) -> str:
        """The project's folder within the checkout."""
        if self.project and self.checkout:
            return self.project.root.relative_to(self.checkout.top).as_posix()
        return "."


def caller_of_replay(
    original: Original, settings: Mapping[str, str], home: Home
) -> tuple[dict[str, str], Secrets]:
    """The variables that a replay may draw on, and the secrets that it may refill."""
    environment, secrets = home.environment, home.secrets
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
        caller = {n: value for n, value in caller.items() if n not in ADDRESSES or "@" not in value}
    secrets.learn_within(environment.get(name, "") for name in ADDRESSES)
    caller |= {name: value for name, value in settings.items() if name in declared}
    if original.foreign:
        secrets = secrets.withholding_all_but(settings.values())
        secrets.declared = declared
    return caller, secrets
