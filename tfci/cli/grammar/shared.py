"""The options that several commands have."""

from argparse import ArgumentParser

from tfci.cli.grammar import values

RUN = "an id or its start, `last`, or a record, bundle or page as a file or URL"


def add_switch(parser: ArgumentParser, name: str, meaning: str) -> None:
    parser.add_argument(name, action="store_true", help=meaning)


def add_list(parser: ArgumentParser, name: str, item: str, meaning: str) -> None:
    parser.add_argument(name, action="append", default=[], metavar=item, help=meaning)


def add_envs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-e",
        "--envs",
        action="append",
        help="envs, separated by commas (default: $TFCI, else `default` in ci/jobs.yaml)",
    )


def add_target(parser: ArgumentParser) -> None:
    add_envs(parser)
    parser.add_argument("target", nargs="?", metavar="JOB | SCRIPT", help="what to run")
    add_list(
        parser,
        "--pass-env",
        "GLOB",
        "let these variables of yours reach the steps; they are recorded",
    )
    parser.add_argument("--timeout", metavar="TIME", help="the limit for each step, such as 30m")


def add_inputs(parser: ArgumentParser) -> None:
    meaning = "take a needed job's artifacts from this run, and do not run that job first"
    add_list(parser, "--input", "RUN", meaning)


def add_junit(parser: ArgumentParser) -> None:
    parser.add_argument("--junit", metavar="FILE", help="write the results here as JUnit XML")


def add_shell_on_failure(parser: ArgumentParser) -> None:
    add_switch(parser, "--shell-on-failure", "open a shell where a step fails")


def add_consent(parser: ArgumentParser) -> None:
    add_switch(parser, "--yes", "let a foreign run use a plain container")
    add_list(parser, "--allow", "WHAT", "let it also use any of host,mounts,devices,privileges")


def add_edition(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--date",
        type=values.day,
        metavar="DAY",
        help="the UTC day (default: that of this commit's first nightly run, or today)",
    )
    parser.add_argument(
        "--respin", type=values.number, metavar="N", help="give a same-day fix a higher version"
    )
    parser.add_argument(
        "--staging", metavar="PLACE", help="the folder or bucket that holds the finished runs"
    )
