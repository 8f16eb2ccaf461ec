"""A selection of envs in, resolved variables out: the result of TensorFlow's setup.sh."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from msgspec import Struct
from msgspec.structs import replace

from tfci.config import bash, checks, order, settings
from tfci.config.project import JOBS_FILE, Env, Project
from tfci.config.trace import Trace, read_trace
from tfci.model.configured import Assignment
from tfci.util.errors import UsageError
from tfci.util.masking import Secrets

_NOT_CONFIGURATION = bash.BASH_OWN | settings.SET_FOR_STEPS | {"TFCI"}
_ERROR_OUTPUT_LINES = 10


class Config(Struct, frozen=True):
    """Resolved variables. Everywhere but in `values`, secrets are references."""

    envs: tuple[str, ...]
    variables: dict[str, str]
    values: dict[str, str]
    origins: dict[str, tuple[Assignment, ...]]
    warnings: tuple[str, ...]
    output: str  # what the env files printed
    matrix_values: dict[str, str] = {}
    files: tuple[str, ...] = ()  # the env files, and those that they sourced

    def __repr__(self) -> str:
        return f"Config({self.envs}, {self.variables})"  # without the secrets in `values`

    def place(self, name: str) -> str:
        """Where a variable that is set got its value."""
        return self.origins[name][-1].place if self.origins.get(name) else name


def compose(
    project: Project,
    selection: str,
    caller: Mapping[str, str],
    secrets: Secrets,
    evaluate: bash.Evaluator = bash.evaluate,
    matrix_values: Mapping[str, str] = MappingProxyType({}),
) -> Config:
    """Loads ci_default, then the selection, then the caller's overrides.

    The envs can read the `matrix_values`. `secrets` learns every secret that turns up on the way.
    """
    envs = project.select(selection)
    overrides = {
        name: value
        for name, value in caller.items()
        if re.fullmatch(r"TFCI_\w+", name, re.ASCII) and name not in _NOT_CONFIGURATION
    }
    from_caller = {
        name: Assignment(env=None, file=None, line=None, value=value)
        for name, value in overrides.items()
    }
    checks.refuse_bad_numbers(from_caller)

    environment = {**caller, **matrix_values, **overrides}
    environment |= {"TFCI": selection, settings.ROOT_VARIABLE: str(project.root)}
    timeout = settings.ENV_TIMEOUT.seconds(overrides)
    evaluation = evaluate([env.path for env in envs], project.root, environment, timeout)
    trace = read_trace(evaluation, envs, project, environment)

    seen = [(write.name, write.value) for _, write in trace.writes() if write.value]
    exported = ((n, value) for n, value in trace.exported.items() if matrix_values.get(n) != value)
    secrets.learn([*exported, *overrides.items(), *seen])
    secrets.learn_within([*overrides.values(), *(value for _, value in seen)])
    if not trace.complete:
        raise _failure(project, envs, trace, evaluation.ending, timeout)

    origins = _origins(trace, environment)
    for name, assignment in from_caller.items():
        origins.setdefault(name, []).append(assignment)
    final = {name: assignments[-1] for name, assignments in sorted(origins.items())}
    variables = {name: last.value for name, last in final.items() if last.value is not None}

    checks.refuse_bad_numbers(final)
    warnings = [
        *(checks.conflicts(trace) or order.problems(trace, envs, overrides)),
        *checks.stale_after_overrides(trace, overrides),
        *checks.unknown_names_and_values(trace, final),
    ]
    return Config(
        envs=tuple(env.name for env in envs[1:]),
        variables=secrets.refer_all(variables),
        values=variables,
        origins={
            name: tuple(
                replace(each, value=each.value and secrets.refer(each.value))
                for each in origins[name]
            )
            for name in final
        },
        warnings=tuple(secrets.mask(warning) for warning in dict.fromkeys(warnings)),
        output=secrets.mask(trace.output),
        matrix_values=dict(matrix_values),
        files=(*(project.display(env.path) for env in envs), *{c.file for c in trace.commands}),
    )


def with_job_variables(config: Config, env: Mapping[str, Assignment], secrets: Secrets) -> Config:
    """A job's `env` follows the envs, and a matrix's values follow that. Overrides stay last.

    The values are in the repository, so a test database's password is not taken for a secret.
    """
    from_matrix = (
        (name, Assignment(env=None, file=JOBS_FILE, line=None, value=value))
        for name, value in config.matrix_values.items()
    )
    variables, values, origins = dict(config.variables), dict(config.values), dict(config.origins)
    for name, assignment in (*env.items(), *from_matrix):
        earlier, value = origins.get(name, ()), assignment.value or ""
        checks.refuse_bad_numbers({name: assignment})
        secrets.learn([(name, value)] if name in secrets.declared else [])
        referred = replace(assignment, value=secrets.refer(value))
        if earlier and earlier[-1].file is None:
            origins[name] = (*earlier[:-1], referred, earlier[-1])
        else:
            origins[name] = (*earlier, referred)
            variables[name], values[name] = secrets.refer(value), value
    return replace(config, variables=variables, values=values, origins=origins)


def _origins(trace: Trace, environment: Mapping[str, str]) -> dict[str, list[Assignment]]:
    origins: dict[str, list[Assignment]] = {}
    for command, write in trace.writes():
        origins.setdefault(write.name, []).append(command.assignment(write))
    for name in {*origins, *trace.exported}:
        expected = origins[name][-1].value if name in origins else environment.get(name)
        actual = trace.exported.get(name)
        if actual is None and expected is not None:
            del origins[name]  # an array, a function's local or one of bash's: never exported
        elif actual != expected:
            # Assigned through a computed name, as in `declare "$name=..."`.
            unplaced = Assignment(env=None, file="an env file", line=None, value=actual)
            origins.setdefault(name, []).append(unplaced)
    return {name: found for name, found in origins.items() if name not in _NOT_CONFIGURATION}


def _failure(
    project: Project, envs: Sequence[Env], trace: Trace, ending: bash.Ending, timeout: int
) -> UsageError:
    env = envs[max(trace.position, 0)]
    own_commands = [command for command in trace.commands if command.position == trace.position]
    place = own_commands[-1].place if own_commands else project.display(env.path)
    if ending == "time":
        return UsageError(
            f"{place}: env '{env.name}' did not finish within {timeout} s",
            f"move slow work into a step, or set {settings.ENV_TIMEOUT.name} higher.",
        )
    if ending == "size":
        return UsageError(
            f"{place}: env '{env.name}' produced more than {bash.MAX_OUTPUT_MB} MB",
            "look for an endless loop, and move big work into a step.",
        )
    lines = trace.output.splitlines()[-_ERROR_OUTPUT_LINES:]
    printed = "".join(f"\n  | {line}" for line in lines)
    # A syntax error stops bash before the command is traced, so only its message has the line.
    if syntax := re.search(r"(?m)^(.+): line (\d+): (syntax error|unexpected EOF)", trace.output):
        place = f"{project.display(project.root / syntax[1])}:{syntax[2]}"
    if ending == 0:
        return UsageError(
            f"{place}: env '{env.name}' called exit{printed}", "use `return` to leave an env early."
        )
    return UsageError(
        f"{place}: env '{env.name}' failed with exit code {ending}{printed}",
        "an env is bash under `set -eo pipefail`: any command that fails ends it, "
        "and so does a false test on its last line.",
    )
