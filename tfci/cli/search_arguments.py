"""The grammar of the commands that search for a cause."""

from argparse import ArgumentParser

from tfci.cli.values import count


def add_to(why: ArgumentParser, bisect: ArgumentParser) -> None:
    why.add_argument("good", metavar="GOOD", help="a run that passed, in any form that repro takes")
    why.add_argument("bad", metavar="BAD", help="a run that failed")
    why.add_argument(
        "--here", action="store_true", help="use this checkout's files, and search only the rest"
    )
    bisect.usage = "tfci bisect --good REV [options] (JOB | SCRIPT | -- COMMAND...)"
    bisect.add_argument("--good", required=True, metavar="REV", help="a commit where it passes")
    bisect.add_argument(
        "--bad", default="HEAD", metavar="REV", help="one where it fails (default: HEAD)"
    )
    for parser in (why, bisect):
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
        parser.add_argument(
            "--any-message",
            action="store_true",
            help="count the same test or exit code as the same failure, whatever it prints",
        )
