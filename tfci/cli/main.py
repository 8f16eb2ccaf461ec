"""The `tfci` command."""

import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from tfci.cli import arguments
from tfci.cli.console import Console
from tfci.cli.invocation import Invocation
from tfci.model.errors import TfciError, UsageError, as_tfci_error
from tfci.model.masking import Secrets
from tfci.model.record import EXIT_CODES
from tfci.model.signals import STOP_SIGNALS, catch_stop_signals


def main() -> NoReturn:
    exit_code = _execute(sys.argv[1:])
    # Python drops its handlers while it exits, and a late signal would replace the exit code.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if "rattler" in sys.modules:
        os._exit(exit_code)  # its threads can crash an interpreter that is shutting down
    sys.exit(exit_code)


def _execute(argv: Sequence[str]) -> int:
    own, words = arguments.split_command(argv)
    secrets = Secrets()
    secrets.learn(os.environ.items())
    console = Console(secrets, json_mode="--json" in own)
    try:
        catch_stop_signals()
        options = arguments.build_parser().parse_args(own)
        if words is not None and options.command not in ("run", "bisect"):
            raise UsageError("only `run` and `bisect` take a command after --", "remove the --.")
        invocation = Invocation(options, words, console, secrets)
        if options.command not in ("completion", "doctor"):  # these work where the cache does not
            invocation.end_leftovers()
        # Each command loads only the libraries that it uses.
        command = importlib.import_module(f"tfci.cli.commands.{options.command}")
        exit_code: int = command.execute(invocation)
        return exit_code
    except KeyboardInterrupt:
        console.error("interrupted", "run the command again.")
        return EXIT_CODES["interrupted"]
    except (TfciError, OSError) as raised:
        error = as_tfci_error(raised)
        console.error(error.message, error.hint)
        return error.exit_code
