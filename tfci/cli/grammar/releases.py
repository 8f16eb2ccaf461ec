"""The commands that run, check, verify and publish matrices."""

from argparse import ArgumentParser

from tfci.cli.grammar import shared, values
from tfci.cli.grammar.shared import add_list, add_switch


def matrix(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="MATRIX", help="a matrix of ci/jobs.yaml")
    parser.add_argument(
        "-j", "--jobs", type=values.count, default=1, metavar="N", help="run N cells at a time"
    )
    parser.add_argument(
        "--shard",
        type=values.shard,
        metavar="I/N",
        help="only the I-th of N parts; never publishes",
    )
    meaning = "only the cells that ask for these runners; `default` is for those that name none"
    add_list(parser, "--runner", "LABELS", meaning)
    add_switch(parser, "--fail-fast", "stop all cells once a required one has not passed")
    add_switch(
        parser, "--resume", "keep the cells that have passed with this code and configuration"
    )
    add_switch(parser, "--dry-run", "list the cells and run nothing")
    add_switch(parser, "--logs", "print the steps' output as it comes")
    add_switch(parser, "--no-publish", "only stage the runs, for a later `tfci publish`")
    add_switch(parser, "--partial", "publish the chosen cells as the whole release")
    _add_cells(parser, "more envs for every cell")
    shared.add_junit(parser)
    shared.add_edition(parser)


def publish(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="MATRIX", help="default: the one matrix that is a release"
    )
    add_switch(parser, "--dry-run", "check it all and send nothing")
    _add_cells(parser, "more envs for every cell; without a matrix, in place of $TFCI")
    shared.add_edition(parser)


def verify(parser: ArgumentParser) -> None:
    shared.add_envs(parser)
    parser.add_argument("target", metavar="JOB | RUN", help=f"a job or script; or {shared.RUN}")
    shared.add_inputs(parser)
    shared.add_edition(parser)
    shared.add_consent(parser)


def check(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="MATRIX", help="default: all")


def workflow(parser: ArgumentParser) -> None:
    parser.add_argument("service", metavar="github", help="the CI service")
    add_switch(parser, "--check", "write nothing, and exit with 1 if a file is stale")


def _add_cells(parser: ArgumentParser, about_envs: str) -> None:
    parser.add_argument("-e", "--envs", action="append", help=about_envs)
    meaning = "only the cells with these jobs, values or names, as in wheel,py311,py312"
    add_list(parser, "--only", "WORDS", meaning)
