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

_DESCRIPTION = "Composes env files into a build, runs it in Docker or on the host, and records it."
_EPILOG = """\
example:
  TFCI=py311,linux_x86 tfci run pycpp

exit codes:
  0 passed, 1 failed, 2 bad usage or configuration, 125 infrastructure error, 130 interrupted"""


COMMANDS = {
    "init": "write a first configuration from what the project's own files say",
    "run": "run a job, a script or a command, and record it",
    "matrix": "run every cell of a matrix, and publish it if it is a release",
    "publish": "publish the staged runs of this commit's release",
    "verify": "rebuild a job or a run from cold, and compare the files bit for bit",
    "check": "find what would go wrong in any cell, and run nothing",
    "workflow": "write a CI service's workflows for the matrices",
    "env": "show the resolved variables, and where each came from",
    "list": "list the envs, jobs, scripts and matrices",
    "schema": "print a JSON Schema of ci/jobs.yaml, for editors",
    "lock": "pin the toolchains in ci/tools.lock",
    "tools": "install a toolchain, and print the folder that a remote worker mounts",
    "runs": "list this checkout's runs, newest first",
    "show": "show one run",
    "export": "write one run as a portable bundle",
    "repro": "replay a run from its id, bundle, URL or log, and give a verdict",
    "fetch": "get the results that are still on workers, as after a lost connection",
    "diff": "show what differs between two runs",
    "why": "find the smallest difference that turns a good run into a bad one",
    "bisect": "find the commit that broke a job",
    "shell": "open a shell in a run's sandbox, or in that of the selected envs",
    "dashboard": "write or serve a static site that shows runs",
    "clean": "remove idle sandboxes and, on request, caches and records",
    "doctor": "check this machine and this project, and say how to fix what is wrong",
    "completion": "print the script that completes commands, jobs and envs in a shell",
}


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
        description=_DESCRIPTION,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"tfci {tfci.__version__}")
    declare(BaseOptions, parser)
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in listed:
        options = command_module(name).Options if name in declared else BaseOptions
        command = subparsers.add_parser(name, help=COMMANDS[name], allow_abbrev=False)
        command.description, command.usage = COMMANDS[name], options.usage
        declare(options, command)
    return parser, dict(subparsers.choices)


def actions_of(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    """Those that its help shows. argparse has no public way to list them."""
    return [action for action in parser._actions if action.help != argparse.SUPPRESS]
