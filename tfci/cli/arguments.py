"""The command line's grammar."""

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

import tfci
from tfci.cli import release_arguments, search_arguments
from tfci.cli.values import count, port
from tfci.model.errors import UsageError, did_you_mean

_DESCRIPTION = "Composes env files into a build, runs it in Docker or on the host, and records it."
_EPILOG = """\
example:
  TFCI=py311,linux_x86 tfci run pycpp

exit codes:
  0 passed, 1 failed, 2 bad usage or configuration, 125 infrastructure error, 130 interrupted"""

_RUN = "an id or its start, `last`, or a record, bundle or page as a file or URL"

_COMMANDS = {
    "init": "write a first configuration for a Bazel, CMake or Python project",
    "run": "run a job, a script or a command, and record it",
    "matrix": "run every cell of a matrix, and publish it if it is a release",
    "publish": "publish the staged runs of this commit's release",
    "verify": "rebuild a job or a run from cold, and compare the files bit for bit",
    "check": "find what would go wrong in any cell, and run nothing",
    "workflow": "write a CI service's workflows for the matrices",
    "env": "show the resolved variables, and where each came from",
    "list": "list the envs, jobs and matrices",
    "lock": "pin the toolchains in ci/tools.lock",
    "tools": "install a toolchain, and print the folder that a remote worker mounts",
    "runs": "list this checkout's runs, newest first",
    "show": "show one run",
    "export": "write one run as a portable bundle",
    "repro": "replay a run from its id, bundle, URL or log, and give a verdict",
    "diff": "show what differs between two runs",
    "why": "find the smallest difference that turns a good run into a bad one",
    "bisect": "find the commit that broke a job",
    "shell": "open a shell in a run's sandbox, or in that of the selected envs",
    "dashboard": "write or serve a static site that shows runs",
    "clean": "remove idle sandboxes, and on request caches and records",
    "doctor": "check this machine and this project, and say how to fix what is wrong",
    "completion": "print the script that completes commands, jobs and envs in a shell",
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


def build_parser() -> argparse.ArgumentParser:
    return _parsers()[0]


def command_parsers() -> dict[str, argparse.ArgumentParser]:
    return _parsers()[1]


def actions_of(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    """Those that its help shows. argparse has no public way to list them."""
    return [action for action in parser._actions if action.help != argparse.SUPPRESS]


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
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
    commands: dict[str, argparse.ArgumentParser] = {
        name: subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for name, summary in _COMMANDS.items()
    }
    for command in commands.values():
        _add_json(command)
    for name in ("run", "bisect", "env", "lock", "shell", "verify", "tools", "doctor"):
        commands[name].add_argument(
            "-e",
            "--envs",
            action="append",
            help="envs, separated by commas (default: $TFCI, else `default` in ci/jobs.yaml)",
        )

    run = commands["run"]
    run.usage = "tfci run [options] (JOB | SCRIPT | -- COMMAND...)"
    for name in ("run", "bisect"):
        _add_target(commands[name])
    run.add_argument("--dry-run", action="store_true", help="print the plan and run nothing")
    run.add_argument(
        "--repeat", type=count, metavar="N", help="run it N times, and measure how often it fails"
    )
    search_arguments.add_to(commands["why"], commands["bisect"])
    commands["tools"].add_argument("job", nargs="?", metavar="JOB", help="with this job's tools")
    release_arguments.add_to(commands, _RUN)

    commands["env"].add_argument(
        "--explain", metavar="NAME", help="show every assignment to one variable"
    )

    lock = commands["lock"]
    lock.add_argument("--upgrade", action="store_true", help="move pins to the newest versions")
    lock.add_argument("--prune", action="store_true", help="drop toolchains that nothing asks for")

    commands["runs"].add_argument(
        "-n", "--limit", type=count, metavar="N", help="list only the newest N"
    )

    for name in ("show", "export"):
        commands[name].add_argument(
            "run", nargs="?", default="last", metavar="RUN", help=f"{_RUN} (default: last)"
        )
    commands["show"].add_argument(
        "--log", action="store_true", help="print the run's whole log instead"
    )
    export = commands["export"]
    export.add_argument("-o", "--output", metavar="FILE", help="default: tfci-ID.zip")
    export.add_argument("--artifacts", action="store_true", help="include the artifacts' files")

    commands["diff"].add_argument("a", metavar="A", help=_RUN)
    commands["diff"].add_argument("b", metavar="B", help="the same for the other run")
    commands["shell"].add_argument(
        "run", nargs="?", metavar="RUN", help=f"{_RUN}, a repro line or a log"
    )
    _add_repro(commands["repro"])
    for name in ("repro", "shell"):
        commands[name].add_argument("--commit", metavar="REV", help="use this commit")
    for name in ("repro", "shell", "why"):
        _add_replay_options(commands[name])
    for name in ("repro", "shell", "why", "verify"):
        _add_consent(commands[name])
    for name in ("run", "repro"):
        commands[name].add_argument(
            "--shell-on-failure", action="store_true", help="open a shell where a step fails"
        )

    _add_dashboard(commands["dashboard"])

    clean = commands["clean"]
    clean.add_argument("--caches", action="store_true", help="also toolchains and Bazel's caches")
    clean.add_argument("--records", action="store_true", help="also this checkout's records")
    clean.add_argument("--dry-run", action="store_true", help="list it all and remove nothing")

    commands["init"].add_argument(
        "--kind", choices=("bazel", "cmake", "python"), help="default: what the files suggest"
    )
    completion = commands["completion"]
    completion.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell")
    completion.add_argument("--line", help=argparse.SUPPRESS)  # for those scripts
    return parser, commands


def _add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", metavar="JOB | SCRIPT", help="what to run")
    parser.add_argument(
        "--pass-env",
        action="append",
        default=[],
        metavar="GLOB",
        help="let these variables of yours reach the steps; they are recorded",
    )
    parser.add_argument("--timeout", metavar="TIME", help="the limit for each step, such as 30m")


def _add_dashboard(dashboard: argparse.ArgumentParser) -> None:
    dashboard.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="a checkout; a folder or bucket with bundles or records; or one such file "
        "(default: this checkout)",
    )
    dashboard.add_argument("-o", "--output", metavar="DIR", help="default: build_output/dashboard")
    dashboard.add_argument(
        "--serve", action="store_true", help="show it on loopback, and pick up new runs"
    )
    dashboard.add_argument("--port", type=port, default=0, help="default: a free one")
    dashboard.add_argument(
        "--prune", action="store_true", help="drop the site's runs that no SOURCE has"
    )
    dashboard.add_argument(
        "--days", type=count, metavar="N", help="drop the runs that are more than N days old"
    )


def _add_repro(repro: argparse.ArgumentParser) -> None:
    repro.add_argument(
        "source",
        metavar="SOURCE",
        help=f"{_RUN}; a repro line's word; a GitHub Actions URL or artifact; a log, build events "
        "or BUILD_CONFIG in a file; - for standard input",
    )
    repro.add_argument("--dry-run", action="store_true", help="print the plan and run nothing")
    repro.add_argument(
        "--here", action="store_true", help="use this checkout's files, to try a fix"
    )
    repro.add_argument("--failed", action="store_true", help="only the Bazel targets that failed")


def _add_replay_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="change one variable"
    )
    parser.add_argument("--job", help="the job or script, if the text names none or several")


def _add_consent(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--yes", action="store_true", help="let a foreign run use a plain container"
    )
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="WHAT",
        help="let it also use any of host,mounts,devices,privileges",
    )


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print one JSON document; the rest goes to stderr"
    )
