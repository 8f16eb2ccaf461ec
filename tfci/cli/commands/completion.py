"""tfci completion"""

import re
from argparse import SUPPRESS, Action, ArgumentParser
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfci.cli import arguments
from tfci.cli.console import Console
from tfci.cli.options import BaseOptions, option, positional
from tfci.session import Session
from tfci.util.errors import UsageError

_SCRIPTS = Path(__file__).parents[1] / "completion"
# Names come from a project's files, and a shell inserts them as they are.
_PLAIN_WORD = r"[\w.,/=+@:-]+"


class Options(BaseOptions):
    shell: str = positional(None, "the shell", choices=("bash", "zsh", "fish"))
    line: str | None = option(None, SUPPRESS)  # for those scripts


def execute(options: Options, session: Session, console: Console) -> int:
    if console.json_mode:
        raise UsageError("a completion script has no JSON form", "leave out --json.")
    if options.line is None:
        console.out.write((_SCRIPTS / f"tfci.{options.shell}").read_text(encoding="utf-8"))
        return 0
    *before, typed = re.split(r"\s+", options.line.lstrip())
    for word in sorted(set(_choices(session, before[1:], typed))):
        if word.startswith(typed) and re.fullmatch(_PLAIN_WORD, word):
            console.out.line(word)
    return 0


def _choices(session: Session, before: Sequence[str], typed: str) -> Iterable[str]:
    commands = arguments.parsers(declared=before)[1]
    name = next((word for word in before if word in commands), None)
    if name is None:
        return ("--help", "--json", "--version") if typed.startswith("-") else commands
    if "--" in before:
        return ()
    options = _options(commands[name])
    option, equals, value = typed.partition("=")
    if equals and option in options:
        return (f"{option}={each}" for each in _values(session, options[option], value))
    if before[-1] in options and options[before[-1]].nargs != 0:
        return _values(session, options[before[-1]], typed)
    if typed.startswith("-"):
        return options
    positional = [each for each in arguments.actions_of(commands[name]) if not each.option_strings]
    return _values(session, positional[0], typed) if positional else ()


def _options(parser: ArgumentParser) -> dict[str, Action]:
    return {name: each for each in arguments.actions_of(parser) for name in each.option_strings}


def _values(session: Session, action: Action, typed: str) -> Iterable[str]:
    if action.choices:
        return action.choices
    if action.dest == "on":
        from tfci.workers.config import configured_workers

        label, equals, _ = typed.rpartition("=")
        return (label + equals + name for name in configured_workers())
    if (checkout := session.checkout_if_any) is None:
        return ()
    if action.dest == "envs":
        *chosen, _ = typed.split(",")
        unused = checkout.project.envs().keys() - {*chosen, "ci_default"}
        return (",".join((*chosen, env)) for env in unused)
    defined = checkout.jobs
    if action.dest in ("target", "job"):
        return (*defined.jobs, *checkout.project.upstream_scripts())
    return defined.matrices if action.metavar == "MATRIX" else ()
