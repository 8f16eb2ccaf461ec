"""The command line's grammar."""

import argparse
import importlib
import re
from collections.abc import Collection, Sequence
from types import ModuleType
from typing import NoReturn

import tfci
from tfci.cli.options import BaseOptions, declare
from tfci.util.errors import UsageError, did_you_mean

_PURPOSE = "Runs CI jobs with pinned tools, replays a failure anywhere, and finds its cause."
_EPILOG = """\
examples:
  TFCI=py311,linux_x86 tfci run pycpp
  tfci repro https://github.com/OWNER/REPO/actions/runs/1234/job/5678
  tfci COMMAND --help

exit codes:
  0 passed, 1 failed, 2 bad usage or configuration, 125 infrastructure error,
  130 interrupted"""

_GROUPS = {
    "Set up a project": {
        "init": "write a first configuration from the project's own files",
        "lock": "pin the toolchains in ci/tools.lock",
        "workflow": "write a CI service's workflows for the matrices",
        "check": "find mistakes in the jobs and matrices, and run nothing",
        "list": "list the envs, jobs, scripts and matrices",
        "env": "show the resolved variables, and where each came from",
        "schema": "print a JSON Schema of ci/jobs.yaml, for editors",
    },
    "Run jobs": {
        "run": "run a job, a script or a command, and record it",
        "matrix": "run jobs in many configurations, and publish a release",
        "shell": "open a shell in a run's sandbox, or in that of the selected envs",
        "fetch": "get the results that a lost connection left on a worker",
    },
    "Look at runs": {
        "runs": "list this checkout's runs, newest first",
        "show": "show one run",
        "dashboard": "write or serve a static site that shows runs",
        "export": "write one run as a zip file that another machine can replay",
    },
    "Find the cause of a failure": {
        "repro": "replay a run from its id, bundle, URL or log, and give a verdict",
        "diff": "show what differs between two runs",
        "why": "find the smallest difference that turns a good run into a bad one",
        "bisect": "find the commit that broke a job",
    },
    "Release": {
        "publish": "publish the finished runs of this commit as one release",
        "verify": "rebuild from nothing, and compare the files bit for bit",
    },
    "Look after this machine": {
        "doctor": "check this machine and this project, and say what to fix",
        "clean": "remove idle sandboxes and, on request, caches and records",
        "tools": "install a toolchain, and print its folder",
        "completion": "print the script that completes commands, jobs and envs",
    },
}
COMMANDS = {name: text for group in _GROUPS.values() for name, text in group.items()}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        guess = ""
        if unknown := re.search(r"COMMAND: invalid choice: '(.*?)'", message):
            message, guess = f"unknown command '{unknown[1]}'", did_you_mean(unknown[1], COMMANDS)
        raise UsageError(message, f"{guess}`{self.prog} --help` shows the usage.")


def command_module(name: str) -> ModuleType:
    """Each command loads only the libraries that it uses."""
    return importlib.import_module(f"tfci.cli.commands.{name}")


def parse(own: Sequence[str], words: list[str] | None) -> tuple[str, BaseOptions]:
    """The command and its options. `words` are those after --."""
    named = [word for word in own if not word.startswith("-")][:1]
    is_first = (
        own[:1] and own[0] in COMMANDS
    )  # then the other commands' parsers would only cost time
    given = vars(parsers(named, listed=named if is_first else COMMANDS)[0].parse_args(own))
    if words is not None and given["command"] not in ("run", "bisect"):
        raise UsageError("only `run` and `bisect` take a command after --", "remove the --.")
    options: BaseOptions = command_module(given["command"]).Options()
    vars(options).update(given, words=words)
    return given["command"], options


def parsers(
    declared: Collection[str] = COMMANDS, listed: Collection[str] = COMMANDS
) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """tfci's own, and each command's. Only the `declared` ones have their options."""
    parser = _Parser(
        prog="tfci",
        usage="tfci [-h] [--version] [--json] COMMAND ...",
        description=_description(),
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"tfci {tfci.__version__}")
    declare(BaseOptions, parser)
    subparsers = parser.add_subparsers(
        prog="tfci", dest="command", metavar="COMMAND", required=True, help=argparse.SUPPRESS
    )
    for name in listed:
        options = command_module(name).Options if name in declared else BaseOptions
        command = subparsers.add_parser(name, allow_abbrev=False)
        command.description, command.usage = COMMANDS[name], options.usage
        declare(options, command)
    return parser, dict(subparsers.choices)


def _description() -> str:
    """argparse can list commands only as one group."""
    lines = [_PURPOSE]
    for title, group in _GROUPS.items():
        lines += ["", f"{title}:", *(f"  {name:<12}{text}" for name, text in group.items())]
    return "\n".join(lines)


def actions_of(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    """Those that its help shows. argparse has no public way to list them."""
    return [action for action in parser._actions if action.help != argparse.SUPPRESS]
