"""tfci shell"""

from tfci.cli.console import Console
from tfci.cli.options import RUN, EnvOptions, option, positional
from tfci.cli.replay_options import ChangeOptions
from tfci.jobs.single import shell_in_checkout
from tfci.replay.options import ReplayOptions
from tfci.replay.reproduce import begin_replay, shell_in_replay
from tfci.session import Session
from tfci.util.errors import UsageError


class Options(EnvOptions, ChangeOptions):
    run: str | None = positional("RUN", f"{RUN}, a repro line or a log", nargs="?")
    commit: str | None = option("REV", "use this commit")


def execute(options: Options, session: Session, console: Console) -> int:
    if console.json_mode:
        raise UsageError("a shell has no JSON output", "leave out --json.")
    if options.run is None:
        if options.set or options.commit or options.job:
            raise UsageError("--set, --commit and --job need a RUN", "give one, such as `last`.")
        return shell_in_checkout(session, options.selection)
    if options.envs:
        raise UsageError("a run has its own envs", "leave out -e; --set changes one variable.")
    if options.run == "-":
        raise UsageError(
            "the shell needs standard input itself", "save the text, and give its path."
        )
    changes = ReplayOptions(settings=options.settings, commit=options.commit, job=options.job)
    consent = options.consent(console, options.run)
    return shell_in_replay(begin_replay(session, options.run, changes)[1], consent)
