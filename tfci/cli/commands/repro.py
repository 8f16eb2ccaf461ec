"""tfci repro"""

from msgspec.structs import asdict

from tfci.cli.console import Console
from tfci.cli.job_options import ShellOption
from tfci.cli.options import RUN, option, positional, switch
from tfci.cli.replay_options import ChangeOptions
from tfci.cli.views import replays, runs
from tfci.cli.worker_options import WorkerOption, suggest_workers
from tfci.model.record import EXIT_CODES
from tfci.replay.options import ReplayOptions
from tfci.replay.reproduce import begin_replay, reproduce
from tfci.run.runner import RunOptions
from tfci.session import Session


class Options(ChangeOptions, ShellOption, WorkerOption):
    source: str = positional(
        "SOURCE",
        f"{RUN}; the text after `tfci repro` in a log; the URL or log of any GitHub Actions or "
        "GitLab job; an artifact, build events or BUILD_CONFIG in a file; - for standard input",
    )
    dry_run: bool = switch("print what would run, and run nothing")
    here: bool = switch("use this checkout's files, to try a fix")
    failed: bool = switch("only the tests and Bazel targets that failed")
    commit: str | None = option("REV", "use this commit")
    offline: bool = switch("fail a download that the recording cannot answer")
    live: bool = switch("download what there is today, and not what was recorded")
    as_of_run: bool = switch("hide from pip, uv and npm what was published after the run began")


def execute(options: Options, session: Session, console: Console) -> int:
    with options.placed(session, dry_run=options.dry_run) as session:
        return _replay(options, session, console)


def _replay(options: Options, session: Session, console: Console) -> int:
    changes = ReplayOptions(
        here=options.here,
        failed=options.failed,
        settings=options.settings,
        commit=options.commit,
        job=options.job,
        offline=options.offline,
        live=options.live,
        as_of_run=options.as_of_run,
    )
    consent = options.consent(console, options.source)
    original, replayer = begin_replay(session, options.source, changes)
    if options.dry_run:
        preview = replayer.preview()
        if not console.json_mode:
            replays.print_draft(console.out, preview)
        consent.tell(preview)
        if needs := list(preview.needs):
            console.notice(f"it needs --allow {','.join(needs)}.")
        if options.on:
            console.notice("a dry run does not ask the worker what it can match.")
        workers = suggest_workers(preview.lacks, options, session, console)
        unmatched = [each.text for each in preview.lacks]
        console.json(
            asdict(preview.plan)
            | {"complete": preview.is_complete, "unmatched": unmatched, "needs": needs}
            | {"workers": workers}
        )
        return 0
    consent.on_new_lacks = lambda lacks: suggest_workers(lacks, options, session, console)
    done = reproduce(
        original, replayer, consent, RunOptions(shell_on_failure=options.wants_shell(console))
    )
    record, verdict = done.run.record, done.verdict
    if record.steps[0].started:
        runs.print_outcome(console.out, record, done.run.folder.path)
        replays.print_verdict(console.out, done)
        console.out.line()
    workers = suggest_workers(done.missing, options, session, console)
    runs.print_ending(console, record)
    console.json(
        asdict(record)
        | {"verdict": verdict.word, "verdict_reasons": verdict.reasons}
        | {"differences": done.differences, "unmatched": [each.text for each in done.missing]}
        | {"likely_reasons": done.likely_reasons, "compared": done.compared, "workers": workers}
    )
    return EXIT_CODES[record.status]
