"""Mistakes in a step's command and scripts that show before it runs."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from tfci.config.settings import ENV_FILE_VARIABLE
from tfci.config.trace import variables_read
from tfci.model.configured import Step
from tfci.util.errors import UsageError

_SCRIPT_BYTES_READ = 1 << 20
_SET_BY_BASH = {"_", "HOSTNAME", "OLDPWD", "PS4", "PWD", "SHELL", "SHLVL", "TERM", "TFCI", "UID"}


def scripts_of(step: Step, root: Path) -> dict[str, str]:
    """The text of each shell script in the project that the step's command names."""
    scripts = {}
    for word in re.findall(r"'[^'\n]+'|[\w./+-]+", step.run):
        name = os.path.normpath(Path(step.working_directory, word.strip("'")))
        path = root / name
        if not name.startswith(("/", "..")) and os.path.isfile(path):  # noqa: PTH113 (long words)
            with path.open("rb") as file:
                text = os.fsdecode(file.read(_SCRIPT_BYTES_READ))
            if name.endswith((".sh", ".bash")) or re.match(r"\ufeff?#!.*sh\b", text):
                scripts[name] = text
    return scripts


def refuse_windows_script(step: Step, scripts: dict[str, str]) -> None:
    """Bash's own complaint about such a file does not name the cause."""
    for name, text in scripts.items():
        as_typed = re.escape(os.path.relpath(name, step.working_directory))
        is_run = re.match(rf"(bash )?'?(\./)?{as_typed}\b", step.run)
        if is_run and re.match(r"\ufeff|.*\r\n", text):
            raise UsageError(
                f"{name}:1: bash cannot run a script with CRLF line ends or a byte-order mark",
                "save it as UTF-8 with LF line ends, and put `*.sh eol=lf` in .gitattributes.",
            )


def dropped_variables(
    step: Step, scripts: dict[str, str], dropped: Collection[str]
) -> Iterator[str]:
    """Warns of each variable that the step reads, the caller has, and the step will not get."""
    for where, text in {f"step '{step.name}'": step.run, **scripts}.items():
        # Single quotes do not count here, since `sh -c '$X'` does read X.
        lines = [line for line in text.splitlines() if not line.lstrip().startswith("#")]
        code = "\n".join(lines)
        for name in variables_read(code.replace("'", "")):
            if name in dropped and name not in _SET_BY_BASH and not _sets_own(code, name):
                yield (
                    f"{where} mentions ${name}, which is set here but does not reach the step. "
                    f"Add it to pass_env or the step's secrets, or use --pass-env {name}."
                )


def _sets_own(code: str, name: str) -> bool:
    """Whether the code assigns the variable before it reads it, and not from the caller's value."""
    reading = rf"\$\{{?[#!]?{name}\b"
    assignment = re.search(rf"(?m)^\s*(export |local |readonly )?{name}=.*", code)
    return assignment is not None and not re.search(reading, code[: assignment.end()])


def carried_variables(step: Step, scripts: dict[str, str]) -> set[str]:
    """Those that it may leave for the later steps."""
    code = "\n".join((step.run, *scripts.values()))
    return {*re.findall(r"(\w+)(?:=|<<)", code)} if ENV_FILE_VARIABLE in code else set()
