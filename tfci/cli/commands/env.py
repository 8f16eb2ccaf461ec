"""tfci env"""

from tfci.cli.console import Console, Stream
from tfci.cli.options import EnvOptions, option
from tfci.config.compose import Config
from tfci.config.settings import SETTINGS
from tfci.session import Session
from tfci.util.errors import UsageError, did_you_mean
from tfci.util.plain_text import assignment


class Options(EnvOptions):
    explain: str | None = option("NAME", "show every assignment to one variable")


def execute(options: Options, session: Session, console: Console) -> int:
    checkout, name = session.checkout, options.explain
    config = session.compose(checkout, options.selection)
    known = {*config.origins, *SETTINGS}
    if name is not None and name not in known:
        raise UsageError(
            f"no env sets {name}", did_you_mean(name, known) + "`tfci env` shows all variables."
        )
    for warning in config.warnings:
        console.warning(warning)

    if console.json_mode:
        origins = config.origins if name is None else {name: config.origins.get(name, ())}
        document = {"envs": config.envs, "variables": config.variables, "origins": origins}
        console.json(document | {"warnings": config.warnings})
    elif name is not None:
        _explain(console.out, config, name)
    else:
        for each, value in config.variables.items():
            console.out.line(assignment(each, value), (f"  # {config.place(each)}", "dim"))
    return 0


def _explain(out: Stream, config: Config, name: str) -> None:
    value = config.variables.get(name)
    out.line((f"{name} is not set" if value is None else assignment(name, value), "bold"))
    if setting := SETTINGS.get(name):
        default = f" Default: {setting.default}." if setting.default else ""
        out.line((setting.meaning + default, "dim"))
    rows = [
        (
            each.place,
            (f"in {each.env}" if each.env else "", "dim"),
            f"unset {name}" if each.value is None else assignment(name, each.value),
        )
        for each in config.origins.get(name, ())
    ]
    out.table(rows, indent="  ")
