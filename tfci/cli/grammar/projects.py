"""The commands that set up a project or a machine, and describe them."""

from argparse import SUPPRESS, ArgumentParser

from tfci.cli.grammar.shared import add_envs, add_switch


def init(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--kind", choices=("bazel", "cmake", "python"), help="default: what the files suggest"
    )


def env(parser: ArgumentParser) -> None:
    add_envs(parser)
    parser.add_argument("--explain", metavar="NAME", help="show every assignment to one variable")


def lock(parser: ArgumentParser) -> None:
    add_envs(parser)
    add_switch(parser, "--upgrade", "move pins to the newest versions")
    add_switch(parser, "--prune", "drop toolchains that nothing asks for")


def tools(parser: ArgumentParser) -> None:
    add_envs(parser)
    parser.add_argument("job", nargs="?", metavar="JOB", help="with this job's tools")


def completion(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell")
    parser.add_argument("--line", help=SUPPRESS)  # for those scripts
