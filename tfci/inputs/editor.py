"""Changing a recorded Plan's variables, and keeping note of each change."""

from collections.abc import Callable

from msgspec.structs import replace

from tfci.config import settings
from tfci.config.compose import Config
from tfci.model.configured import Assignment
from tfci.model.plan import Plan
from tfci.sandbox.docker.args import parse_docker_args, split_options
from tfci.util.masking import Secrets

BY_THE_REPLAY = "the replay"  # in place of a file, as a variable's origin


class PlanEditor:
    def __init__(self, plan: Plan) -> None:
        self.variables = dict(plan.variables)
        self.passed = dict(plan.passed_env)
        self.steps = plan.steps
        self.services = plan.services
        self.dropped = list(plan.replay.dropped if plan.replay else ())
        self._origins = dict(plan.origins)
        self._plan = plan

    def assign(self, name: str, value: str | None, *, by_caller: bool = False) -> None:
        """None unsets the variable."""
        is_passed = name not in self.variables and not name.startswith("TFCI_")
        table = self.passed if is_passed else self.variables
        if value is None:
            del table[name]
        else:
            table[name] = value
        if not is_passed:
            file = None if by_caller else BY_THE_REPLAY
            origin = Assignment(env=None, file=file, line=None, value=value)
            self._origins[name] = (*self._origins.get(name, ()), origin)

    def unset_in_steps(self, name: str) -> None:
        def without(table: dict[str, str]) -> dict[str, str]:
            return {key: value for key, value in table.items() if key != name}

        self.steps = tuple(
            replace(each, env=without(each.env), inherited=without(each.inherited))
            for each in self.steps
        )

    def drop(self, what: str) -> None:
        if what not in self.dropped:
            self.dropped.append(what)

    def edit_docker_options(self, edit: Callable[[str, str], str | None]) -> None:
        """`edit` takes an option's long name and value, and gives its value or None to drop it."""
        words = settings.DOCKER_ARGS.words(self.variables)
        parse_docker_args(words)
        before = list(split_options(words))
        after = [(name, edit(name, value)) for name, value in before]
        if after != before:
            kept = [f"{name}={value}" for name, value in after if value is not None]
            self.assign(settings.DOCKER_ARGS.name, " ".join(kept))

    def config(self, secrets: Secrets) -> Config:
        values = secrets.refill_all(self.variables)
        return Config(self._plan.envs, self.variables, values, self._origins, (), "")

    def plan(self) -> Plan:
        return replace(
            self._plan,
            variables=self.variables,
            origins=self._origins,
            passed_env=self.passed,
            steps=self.steps,
            services=self.services,
            matrix_values={
                n: self.variables.get(n, v) for n, v in self._plan.matrix_values.items()
            },
        )
