"""From a command line to its command, and from any error to an exit code."""

import os
from collections.abc import Sequence
from pathlib import Path

from tfci.cli import arguments
from tfci.cli.console import Console
from tfci.cli.live import LiveReporter
from tfci.jobs.leftovers import end_leftovers
from tfci.session import Session, checkout_around
from tfci.util.errors import INTERRUPTED, TfciError, as_tfci_error
from tfci.util.folders import Cache
from tfci.util.masking import Secrets
from tfci.util.signals import catch_stop_signals


def execute(argv: Sequence[str]) -> int:
    at = argv.index("--") if "--" in argv else len(argv)
    own, words = argv[:at], list(argv[at + 1 :]) if argv[at:] else None
    secrets = Secrets()
    secrets.learn(os.environ.items())
    console = Console(secrets, json_mode="--json" in own)
    try:
        if own[:1] == ["worker"]:
            return int(arguments.command_module("worker").serve(own[1:]))
        catch_stop_signals()
        if checkout := checkout_around(Path.cwd()) if own[:1] == ["run"] else None:
            checkout.start_status()  # git reads a big checkout while Python loads the command
        command, options = arguments.parse(own, words)
        checkout = checkout or checkout_around(Path.cwd())
        session = Session(
            dict(os.environ), secrets, LiveReporter(console), Cache.of_user(), checkout
        )
        if command not in ("completion", "doctor"):  # these work where the cache does not
            end_leftovers(session)
        exit_code: int = arguments.command_module(command).execute(options, session, console)
        return exit_code
    except KeyboardInterrupt:
        console.error("interrupted", "run the command again.")
        return INTERRUPTED
    except (TfciError, OSError) as raised:
        error = as_tfci_error(raised)
        console.error(error.message, error.hint)
        return error.exit_code
