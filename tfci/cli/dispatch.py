"""From a command line to its command, and from any error to an exit code."""

import importlib
import os
from collections.abc import Sequence

from tfci.cli import arguments
from tfci.cli.console import Console
from tfci.cli.invocation import Invocation
from tfci.util.errors import INTERRUPTED, TfciError, UsageError, as_tfci_error
from tfci.util.masking import Secrets
from tfci.util.signals import catch_stop_signals


def execute(argv: Sequence[str]) -> int:
    own, words = arguments.split_command(argv)
    secrets = Secrets()
    secrets.learn(os.environ.items())
    console = Console(secrets, json_mode="--json" in own)
    try:
        catch_stop_signals()
        options = arguments.parse(own)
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
        return INTERRUPTED
    except (TfciError, OSError) as raised:
        error = as_tfci_error(raised)
        console.error(error.message, error.hint)
        return error.exit_code
