"""The command line's grammar."""

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

import tfci
from tfci.model.errors import UsageError, did_you_mean

_DESCRIPTION = "Composes env files into a build, runs it in Docker or on the host, and records it."
_EPILOG = """\
example:
  TFCI=py311,linux_x86 tfci run pycpp

exit codes:
  0 passed, 1 failed, 2 bad usage or configuration, 125 infrastructure error, 130 interrupted"""

_COMMANDS = {
    "run": "run a job, a script or a command, and record it",
    "env": "show the resolved variables, and where each came from",
    "list": "list the envs, jobs and matrices",
    "lock": "pin the toolchains in ci/tools.lock",
    "runs": "list this checkout's runs, newest first",
    "show": "show one run",
    "clean": "remove idle sandboxes, and on request caches and records",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        guess = ""
        if unknown := re.search(r"invalid choice: '(.*?)'", message):
            message, guess = f"unknown command '{unknown[1]}'", did_you_mean(unknown[1], _COMMANDS)
        raise UsageError(message, f"{guess}`{self.prog} --help` shows the usage.")


def split_command(argv: Sequence[str]) -> tuple[list[str], list[str] | None]:
    """tfci's own arguments, and the words after `--` if there is one."""
    if "--" not in argv:
        return list(argv), None
    at = argv.index("--")
    return list(argv[:at]), list(argv[at + 1 :])


def build_parser() -> argparse.ArgumentParser:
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
    commands = {
        name: subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for name, summary in _COMMANDS.items()
    }
    for command in commands.values():
        _add_json(command)
    for name in ("run", "env", "lock"):
        commands[name].add_argument(
            "-e",
            "--envs",
            action="append",
            help="envs, separated by commas (default: $TFCI, else `default` in ci/jobs.yaml)",
        )

    run = commands["run"]
    run.usage = "tfci run [options] (JOB | SCRIPT | -- COMMAND...)"
    run.add_argument("target", nargs="?", metavar="JOB | SCRIPT", help="what to run")
    run.add_argument("--dry-run", action="store_true", help="print the plan and run nothing")
    run.add_argument(
        "--pass-env",
        action="append",
        default=[],
        metavar="GLOB",
        help="let these variables of yours reach the steps; they are recorded",
    )
    run.add_argument("--timeout", metavar="TIME", help="the limit for each step, such as 30m")

    commands["env"].add_argument(
        "--explain", metavar="NAME", help="show every assignment to one variable"
    )

    lock = commands["lock"]
    lock.add_argument("--upgrade", action="store_true", help="move pins to the newest versions")
    lock.add_argument("--prune", action="store_true", help="drop toolchains that nothing asks for")

    commands["runs"].add_argument(
        "-n", "--limit", type=count, metavar="N", help="list only the newest N"
    )

    show = commands["show"]
    show.add_argument(
        "run",
        nargs="?",
        default="last",
        metavar="RUN",
        help="an id or its start, a record file, or `last` (the default)",
    )
    show.add_argument("--log", action="store_true", help="print the run's whole log instead")

    clean = commands["clean"]
    clean.add_argument("--caches", action="store_true", help="also toolchains and Bazel's caches")
    clean.add_argument("--records", action="store_true", help="also this checkout's records")
    clean.add_argument("--dry-run", action="store_true", help="list it all and remove nothing")
    return parser


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print one JSON document; the rest goes to stderr"
    )


def count(text: str) -> int:
    """argparse puts this function's name into its error message."""
    if int(text) < 1:
        raise ValueError
    return int(text)
