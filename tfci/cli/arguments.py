"""The command line's grammar."""

import argparse
import re
from collections.abc import Collection, Sequence
from typing import NoReturn

import tfci
from tfci.cli.grammar import projects, releases, replays, runs, shared
from tfci.util.errors import UsageError, did_you_mean

_DESCRIPTION = "Composes env files into a build, runs it in Docker or on the host, and records it."
_EPILOG = """\
example:
  TFCI=py311,linux_x86 tfci run pycpp

exit codes:
  0 passed, 1 failed, 2 bad usage or configuration, 125 infrastructure error, 130 interrupted"""


_COMMANDS = {
    "init": (projects.init, "write a first configuration for a Bazel, CMake or Python project"),
    "run": (runs.run, "run a job, a script or a command, and record it"),
    "matrix": (releases.matrix, "run every cell of a matrix, and publish it if it is a release"),
    "publish": (releases.publish, "publish the staged runs of this commit's release"),
    "verify": (
        releases.verify,
        "rebuild a job or a run from cold, and compare the files bit for bit",
    ),
    "check": (releases.check, "find what would go wrong in any cell, and run nothing"),
    "workflow": (releases.workflow, "write a CI service's workflows for the matrices"),
    "env": (projects.env, "show the resolved variables, and where each came from"),
    "list": (None, "list the envs, jobs, scripts and matrices"),
    "lock": (projects.lock, "pin the toolchains in ci/tools.lock"),
    "tools": (
        projects.tools,
        "install a toolchain, and print the folder that a remote worker mounts",
    ),
    "runs": (runs.runs, "list this checkout's runs, newest first"),
    "show": (runs.show, "show one run"),
    "export": (runs.export, "write one run as a portable bundle"),
    "repro": (replays.repro, "replay a run from its id, bundle, URL or log, and give a verdict"),
    "diff": (replays.diff, "show what differs between two runs"),
    "why": (replays.why, "find the smallest difference that turns a good run into a bad one"),
    "bisect": (replays.bisect, "find the commit that broke a job"),
    "shell": (replays.shell, "open a shell in a run's sandbox, or in that of the selected envs"),
    "dashboard": (runs.dashboard, "write or serve a static site that shows runs"),
    "clean": (runs.clean, "remove idle sandboxes and, on request, caches and records"),
    "doctor": (
        shared.add_envs,
        "check this machine and this project, and say how to fix what is wrong",
    ),
    "completion": (
        projects.completion,
        "print the script that completes commands, jobs and envs in a shell",
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        guess = ""
        if unknown := re.search(r"COMMAND: invalid choice: '(.*?)'", message):
            message, guess = f"unknown command '{unknown[1]}'", did_you_mean(unknown[1], _COMMANDS)
        raise UsageError(message, f"{guess}`{self.prog} --help` shows the usage.")


def split_command(argv: Sequence[str]) -> tuple[list[str], list[str] | None]:
    """tfci's own arguments, and the words after `--` if there is one."""
    if "--" not in argv:
        return list(argv), None
    at = argv.index("--")
    return list(argv[:at]), list(argv[at + 1 :])


def parse(words: Sequence[str]) -> argparse.Namespace:
    # Making every command's parser would take a tenth of a quick command's time.
    named = [word for word in words[:1] if word in _COMMANDS]
    return _parsers(named or _COMMANDS)[0].parse_args(words)


def command_parsers() -> dict[str, argparse.ArgumentParser]:
    return _parsers(_COMMANDS)[1]


def actions_of(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    """Those that its help shows. argparse has no public way to list them."""
    return [action for action in parser._actions if action.help != argparse.SUPPRESS]


def _parsers(
    names: Collection[str],
) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = _Parser(
        prog="tfci",
        description=_DESCRIPTION,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"tfci {tfci.__version__}")
    _add_json(parser)
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    commands: dict[str, argparse.ArgumentParser] = {}
    for name in names:
        add_arguments, summary = _COMMANDS[name]
        commands[name] = subparsers.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        _add_json(commands[name])
        if add_arguments:
            add_arguments(commands[name])
    return parser, commands


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print one JSON document; the rest goes to stderr"
    )
