"""tfci verify"""

import os
from pathlib import Path

from msgspec.structs import replace

from tfci.cli.invocation import Invocation
from tfci.cli.replaying import consent_of, home_of
from tfci.cli.single_job import NeededJobDidNotPass, SingleJob
from tfci.cli.views.rebuilds import print_reports
from tfci.cli.views.runs import print_ending, print_outcome
from tfci.config.jobs import Job
from tfci.jobs import planner, target
from tfci.model.record import EXIT_CODES, Record
from tfci.release.verify import Build, Verifier, compare
from tfci.replay.download import is_url
from tfci.util.errors import InfrastructureError, UsageError, did_you_mean


def execute(invocation: Invocation) -> int:
    console, wanted = invocation.console, invocation.options.target
    verifier = Verifier(home_of(invocation), invocation.reporter, consent_of(invocation, wanted))
    if job := _job(invocation, wanted):
        single = SingleJob(
            invocation, planner.with_pass_env(invocation.workspace, job), stages=False
        )
        try:
            plan = replace(single.plan, inputs=tuple(single.inputs(job.needs)))
        except NeededJobDidNotPass as needed:
            return _without_a_verdict(invocation, [needed.record])
        for warning in plan.warnings:
            console.warning(warning)
        first = verifier.build_first(plan, invocation.project.root)
        if first.record.status != "passed":
            return _unbuilt(invocation, first, [first.record])
    else:
        given = vars(invocation.options)
        if unused := [n for n in ("envs", "input", "date", "respin", "staging") if given[n]]:
            console.warning(f"a run is rebuilt as it was recorded, so --{unused[0]} does nothing.")
        first = Build(*invocation.recorded(wanted))
    second = verifier.rebuild(first)
    runs = [first.record, second.record]
    if second.record.status != "passed":
        return _unbuilt(invocation, second, runs)
    if cached := second.record.actions.cached:
        raise InfrastructureError(
            f"the rebuild took {cached} actions from a cache, so it proves nothing",
            "call Bazel as `bazel`, so that tfci can turn its caches off.",
        )

    reports = list(compare(first, second, wanted, invocation.reporter))
    reproducible = all(each.is_identical for each in reports)
    print_reports(console.out, reports)
    verdict = ("identical", "bold green") if reproducible else ("not reproducible", "bold red")
    console.out.line(
        verdict, f": runs {first.record.id} and {second.record.id} of {second.record.job}"
    )
    console.json({"reproducible": reproducible, "files": reports, "runs": runs})
    return 0 if reproducible else 1


def _job(invocation: Invocation, wanted: str) -> Job | None:
    """None if it is a run."""
    if invocation.project_if_any is None or wanted == "-" or is_url(wanted):
        return None
    jobs, path = invocation.workspace.jobs.jobs, Path(wanted)
    if wanted in (*jobs, *invocation.project.upstream_scripts()) or _is_script(path):
        return target.named_job(invocation.workspace, wanted, Path.cwd())
    if len(wanted) < 100 and not path.exists() and not invocation.store.find(wanted):
        raise UsageError(
            f"'{wanted}' is not a job, a run or a file",
            f"{did_you_mean(wanted, jobs)}`tfci list` shows the jobs, and `tfci runs` the runs.",
        )
    return None


def _is_script(path: Path) -> bool:
    if path.suffix in (".sh", ".bash") or not os.path.isfile(path):  # noqa: PTH113 (long words)
        return path.suffix in (".sh", ".bash")
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def _unbuilt(invocation: Invocation, build: Build, runs: list[Record]) -> int:
    folder = build.original.folder
    print_outcome(invocation.console.out, build.record, folder.path if folder else None)
    print_ending(invocation.console, build.record)
    return _without_a_verdict(invocation, runs)


def _without_a_verdict(invocation: Invocation, runs: list[Record]) -> int:
    invocation.console.notice("a build did not pass, so nothing is compared.")
    invocation.console.json({"reproducible": False, "files": [], "runs": runs})
    return EXIT_CODES[runs[-1].status]
