"""The commands that make runs, show them and remove them."""

from argparse import ArgumentParser

from tfci.cli.grammar import shared
from tfci.cli.grammar.shared import add_switch
from tfci.cli.grammar.values import count, port, size


def run(parser: ArgumentParser) -> None:
    parser.usage = "tfci run [options] (JOB | SCRIPT | -- COMMAND...)"
    shared.add_target(parser)
    add_switch(parser, "--dry-run", "print the plan and run nothing")
    parser.add_argument(
        "--repeat", type=count, metavar="N", help="run it N times, and measure how often it fails"
    )
    shared.add_inputs(parser)
    shared.add_junit(parser)
    shared.add_edition(parser)
    shared.add_shell_on_failure(parser)


def runs(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--limit", type=count, metavar="N", help="list only the newest N")


def show(parser: ArgumentParser) -> None:
    _add_run(parser)
    add_switch(parser, "--log", "print the run's whole log instead")


def export(parser: ArgumentParser) -> None:
    _add_run(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="default: tfci-ID.zip")
    add_switch(parser, "--artifacts", "include the artifacts' files")


def dashboard(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="a checkout; a folder or bucket with bundles or records; or one such file "
        "(default: this checkout)",
    )
    parser.add_argument("-o", "--output", metavar="DIR", help="default: build_output/dashboard")
    parser.add_argument(
        "--serve", action="store_true", help="show it on loopback, and pick up new runs"
    )
    parser.add_argument("--port", type=port, default=0, help="default: a free one")
    parser.add_argument(
        "--prune", action="store_true", help="drop the site's runs that no SOURCE has"
    )
    parser.add_argument(
        "--days", type=count, metavar="N", help="drop the runs that are more than N days old"
    )


def clean(parser: ArgumentParser) -> None:
    add_switch(parser, "--caches", "also toolchains, downloads, clones and all other caches")
    add_switch(parser, "--records", "also this checkout's records")
    add_switch(parser, "--all-checkouts", "with --records, those of every checkout")
    parser.add_argument(
        "--max-size",
        type=size,
        metavar="SIZE",
        help="keep what was used last, up to a total such as 20G; implies --caches",
    )
    parser.add_argument(
        "--days",
        type=count,
        metavar="N",
        help="keep what was used in the last N days; implies --caches",
    )
    add_switch(parser, "--dry-run", "list it all and remove nothing")


def _add_run(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run", nargs="?", default="last", metavar="RUN", help=f"{shared.RUN} (default: last)"
    )
