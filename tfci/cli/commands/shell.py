"""tfci shell"""

from tfci.cli.console import Console
from tfci.cli.options import RUN, EnvOptions, option, positional, repeated, switch
from tfci.cli.replay_options import ChangeOptions
from tfci.cli.worker_options import WorkerOption, suggest_workers
from tfci.jobs.shell import shell_in_checkout, shell_options
from tfci.replay.options import ReplayOptions
from tfci.replay.reproduce import begin_replay, shell_in_replay
from tfci.session import Session
from tfci.util.errors import UsageError


class Options(EnvOptions, ChangeOptions, WorkerOption):
    run: str | None = positional("RUN", f"{RUN}, a repro line or a log", nargs="?")
    commit: str | None = option("REV", "use this commit")
    at_failure: bool = switch("first run the steps before the one that failed")
    with_: list[str] = repeated("TOOLS", "add these packages for this shell alone, as in gdb,vim")


def execute(options: Options, session: Session, console: Console) -> int:
    with options.placed(session) as session:
        return _open(options, session, console)


def _open(options: Options, session: Session, console: Console) -> int:
    if console.json_mode:
        raise UsageError("a shell has no JSON output", "leave out --json.")
    if options.run is None:
        if options.set or options.commit or options.job or options.at_failure:
            raise UsageError(
                "--set, --commit, --job and --at-failure need a RUN", "give one, such as `last`."
            )
        wanted = shell_options(session, options.selection, options.with_, at_failure=False)
        return shell_in_checkout(session, options.selection, wanted)
    if options.envs:
        raise UsageError("a run has its own envs", "leave out -e; --set changes one variable.")
    if options.run == "-":
        raise UsageError(
            "the shell needs standard input itself", "save the text, and give its path."
        )
    changes = ReplayOptions(settings=options.settings, commit=options.commit, job=options.job)
    consent = options.consent(console, options.run)
    consent.on_new_lacks = lambda lacks: suggest_workers(lacks, options, session, console)
    replayer = begin_replay(session, options.run, changes)[1]
    wanted = shell_options(session, None, options.with_, at_failure=options.at_failure)
    return shell_in_replay(replayer, consent, wanted)
