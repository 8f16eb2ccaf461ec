"""tfci verify"""

from tfci.cli.console import Console
from tfci.cli.job_options import InputOption, VersionOptions
from tfci.cli.options import RUN, EnvOptions, positional
from tfci.cli.replay_options import ConsentOptions
from tfci.cli.single_run import shown_pipeline
from tfci.cli.views.rebuilds import print_reports
from tfci.cli.views.runs import print_ending, print_outcome
from tfci.jobs.request import JobOptions, request_in_checkout
from tfci.model.record import EXIT_CODES
from tfci.release.verify import job_to_verify, verify_job, verify_run
from tfci.replay.locate import Locator
from tfci.session import Session


class Options(EnvOptions, InputOption, VersionOptions, ConsentOptions):
    target: str = positional("JOB | RUN", f"a job or script; or {RUN}")


def execute(options: Options, session: Session, console: Console) -> int:
    wanted, consent = options.target, options.consent(console, options.target)
    if job := job_to_verify(session, wanted):
        envs = JobOptions(envs=options.selection)
        request = request_in_checkout(session, job, envs, options.of_the_release)
        done = verify_job(
            session, request, shown_pipeline(session, console, request, options.input), consent
        )
    else:
        if unused := [
            n for n in ("envs", "input", "date", "respin", "staging") if vars(options)[n]
        ]:
            console.warning(f"a run is rebuilt as it was recorded, so --{unused[0]} does nothing.")
        done = verify_run(session, Locator(session).recorded(wanted)[0], wanted, consent)
    if done.unbuilt:
        print_outcome(console.out, done.unbuilt.record, done.unbuilt.folder.path)
        print_ending(console, done.unbuilt.record)
    if done.files:
        print_reports(console.out, done.files)
        verdict = (
            ("identical", "bold green")
            if done.is_reproducible
            else ("not reproducible", "bold red")
        )
        console.out.line(
            verdict, f": runs {done.runs[0].id} and {done.runs[1].id} of {done.runs[1].job}"
        )
    else:
        console.notice("a build did not pass, so nothing is compared.")
    console.json({"reproducible": done.is_reproducible, "files": done.files, "runs": done.runs})
    return int(not done.is_reproducible) if done.files else EXIT_CODES[done.runs[-1].status]
