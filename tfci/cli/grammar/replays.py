"""The commands that replay and compare runs, and search for a cause."""

from argparse import ArgumentParser

from tfci.cli.grammar import shared
from tfci.cli.grammar.shared import RUN, add_list, add_switch
from tfci.cli.grammar.values import count


def repro(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help=f"{RUN}; a repro line's word; a GitHub Actions URL or artifact; a log, build events "
        "or BUILD_CONFIG in a file; - for standard input",
    )
    add_switch(parser, "--dry-run", "print the plan and run nothing")
    add_switch(parser, "--here", "use this checkout's files, to try a fix")
    add_switch(parser, "--failed", "only the Bazel targets that failed")
    _add_commit(parser)
    _add_replay(parser)
    shared.add_shell_on_failure(parser)


def diff(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help=RUN)
    parser.add_argument("b", metavar="B", help="the same for the other run")


def shell(parser: ArgumentParser) -> None:
    shared.add_envs(parser)
    parser.add_argument("run", nargs="?", metavar="RUN", help=f"{RUN}, a repro line or a log")
    _add_commit(parser)
    _add_replay(parser)


def why(parser: ArgumentParser) -> None:
    parser.add_argument(
        "good", metavar="GOOD", help="a run that passed, in any form that repro takes"
    )
    parser.add_argument("bad", metavar="BAD", help="a run that failed")
    add_switch(parser, "--here", "use this checkout's files, and search only the rest")
    _add_search(parser)
    _add_replay(parser)


def bisect(parser: ArgumentParser) -> None:
    parser.usage = "tfci bisect --good REV [options] (JOB | SCRIPT | -- COMMAND...)"
    shared.add_target(parser)
    parser.add_argument("--good", required=True, metavar="REV", help="a commit where it passes")
    parser.add_argument(
        "--bad", default="HEAD", metavar="REV", help="one where it fails (default: HEAD)"
    )
    _add_search(parser)


def _add_commit(parser: ArgumentParser) -> None:
    parser.add_argument("--commit", metavar="REV", help="use this commit")


def _add_replay(parser: ArgumentParser) -> None:
    add_list(parser, "--set", "NAME=VALUE", "change one variable")
    parser.add_argument("--job", help="the job or script, if the text names none or several")
    shared.add_consent(parser)


def _add_search(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--repeat",
        type=count,
        metavar="N",
        help="believe a pass only after N runs (default: 1, and more once a flake shows)",
    )
    parser.add_argument(
        "--max-trials",
        type=count,
        metavar="N",
        help="stop after N new trials; the same command then goes on",
    )
    meaning = "count the same test or exit code as the same failure, whatever it prints"
    add_switch(parser, "--any-message", meaning)
