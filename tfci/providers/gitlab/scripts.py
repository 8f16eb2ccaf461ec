"""A GitLab job's scripts: which written commands the log shows, and the steps that run them."""

import shlex
from collections.abc import Sequence

from tfci.model.configured import Step
from tfci.providers.gitlab.log import AFTER_SCRIPT, COLLAPSED, LONGEST_COMMAND

MASK = "[MASKED]"
_SHOW = r"""_show() { printf '\033[32;1m$ %s\033[0;m\n' "$1"; }"""


def _echo_of(command: str) -> str:
    first, has_more, _ = command.partition("\n")
    return first.strip() + COLLAPSED * bool(has_more)


def _is_echo(logged: str, command: str) -> bool:
    """A mask stands for any text."""
    seen, echo = " ".join(logged.partition(MASK)[0].split()), " ".join(_echo_of(command).split())
    is_partial = MASK in logged or len(logged) >= LONGEST_COMMAND
    return echo.startswith(seen.removesuffix(COLLAPSED)) if is_partial else echo == seen


def places(logged: Sequence[str], written: Sequence[str]) -> list[int]:
    """Where the written commands are among the logged ones, for as many as ran."""
    found: list[int] = []
    for number, each in enumerate(logged):
        if len(found) < len(written) and _is_echo(each, written[len(found)]):
            found.append(number)
    return found


def is_whole(logged: str) -> bool:
    return not logged.endswith(COLLAPSED) and len(logged) < LONGEST_COMMAND


def step_of(name: str, commands: Sequence[str]) -> Step:
    """They share one shell, which shows each before it runs it."""
    lines = (f"_show {shlex.quote(_echo_of(each))}\n{each}" for each in commands)
    return Step(
        name=name,
        run="\n".join([_SHOW, *lines]),
        shell="bash -e -o pipefail {0}",
        when="always" if name == AFTER_SCRIPT else "success",
        continue_on_error=name == AFTER_SCRIPT,
    )
