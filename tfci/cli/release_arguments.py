"""The grammar of the commands that run, check, verify and publish matrices."""

from argparse import ArgumentParser
from collections.abc import Mapping

from tfci.cli import values


def add_to(commands: Mapping[str, ArgumentParser], run_help: str) -> None:
    matrix, publish, verify = commands["matrix"], commands["publish"], commands["verify"]
    _add_matrix(matrix)
    publish.add_argument(
        "name", nargs="?", metavar="MATRIX", help="default: the one matrix that is a release"
    )
    publish.add_argument("--dry-run", action="store_true", help="check it all and send nothing")
    verify.add_argument("target", metavar="JOB | RUN", help=f"a job or script; or {run_help}")
    commands["check"].add_argument("name", nargs="?", metavar="MATRIX", help="default: all")
    commands["workflow"].add_argument("service", metavar="github", help="the CI service")
    commands["workflow"].add_argument(
        "--check", action="store_true", help="write nothing, and exit with 1 if a file is stale"
    )
    for parser in (matrix, publish):
        parser.add_argument("-e", "--envs", action="append", help="more envs for every cell")
        parser.add_argument(
            "--only",
            action="append",
            default=[],
            metavar="WORDS",
            help="only the cells with these jobs, values or names, as in wheel,py311,py312",
        )
    for parser in (commands["run"], verify):
        parser.add_argument(
            "--input",
            action="append",
            default=[],
            metavar="RUN",
            help="take a needed job's artifacts from this run, and do not run that job first",
        )
    for parser in (commands["run"], matrix):
        parser.add_argument("--junit", metavar="FILE", help="write the results here as JUnit XML")
    for parser in (commands["run"], matrix, publish, verify):
        _add_edition(parser)


def _add_matrix(matrix: ArgumentParser) -> None:
    matrix.add_argument("name", metavar="MATRIX", help="a matrix of ci/jobs.yaml")
    matrix.add_argument(
        "-j", "--jobs", type=values.count, default=1, metavar="N", help="run N cells at a time"
    )
    matrix.add_argument(
        "--shard",
        type=values.shard,
        metavar="I/N",
        help="only the I-th of N parts; never publishes",
    )
    matrix.add_argument(
        "--runner",
        action="append",
        default=[],
        metavar="LABELS",
        help="only the cells that ask for these runners; `default` is for those that name none",
    )
    switches = {
        "--fail-fast": "stop all cells once a required one has not passed",
        "--resume": "keep the cells that have passed with this code and configuration",
        "--dry-run": "list the cells and run nothing",
        "--logs": "print the steps' output as it comes",
        "--no-publish": "only stage the runs, for a later `tfci publish`",
        "--partial": "publish the chosen cells as the whole release",
    }
    for name, text in switches.items():
        matrix.add_argument(name, action="store_true", help=text)


def _add_edition(parser: ArgumentParser) -> None:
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
