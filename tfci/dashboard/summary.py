"""What the lists need to know of a run, so that they open no record."""

import re
from datetime import timezone
from itertools import chain
from typing import Literal, NamedTuple

from tfci.model import phrases
from tfci.model.git_state import REMOTES, SYMBOLIC
from tfci.model.outcome import failed_step
from tfci.model.plan import COMMAND_JOB, Source
from tfci.model.record import Record, Status, TestStatus, parse_time
from tfci.run.identity import identity, unrecorded
from tfci.util.fingerprint import fingerprint

FAILING_TESTS = ("failed", "timeout", "failed_to_build")
STEP = "\0"  # among a run's results, it starts the key of a step
_LONGEST_TEXT = 120
_MOST_FAILURES_NAMED = 3
_ORIGIN = f"{REMOTES}origin/"


class Summary(NamedTuple):
    id: str
    digest: str  # of its bundle
    fullness: int  # of two copies of a run, the fuller counts
    job: str
    envs: str
    status: Status
    date: str
    started: str
    seconds: float | None
    artifact_bytes: int | None
    project: str
    commit: str
    commit_time: int
    subject: str
    branch: str
    default_branch: str  # of its remote, if the clone knew it
    kind: Literal["committed", "uncommitted", "replay"]
    inputs: str  # equal if all that can change its result is
    has_gpus: bool
    failures: list[str]
    results: str  # names the file with the status of each test and step
    has_troubled_tests: bool
    related: list[str]  # the ids of the runs that its page mentions
    version: str  # of the release that it is part of
    released: list[str]  # then, the hashes of its artifacts

    @property
    def is_red(self) -> bool:
        return self.status in ("failed", "error")


def results_of(record: Record) -> dict[str, TestStatus]:
    """A script may run a test twice. One that failed and then passed is flaky."""
    results: dict[str, TestStatus] = {}
    for test in record.tests:
        is_second_try = test.status == "passed" and results.get(test.label) in FAILING_TESTS
        results[test.label] = "flaky" if is_second_try else test.status
    return results | _results_of_steps(record)


def _results_of_steps(record: Record) -> dict[str, TestStatus]:
    """A step has a failure of its own only if none of its tests accounts for it."""
    results: dict[str, TestStatus] = {}
    for step in (each for each in record.steps if each.status in ("passed", "flaky", "failed")):
        tests = {test.status for test in record.tests if test.step == step.name}
        if step.fails_the_job and tests.isdisjoint(FAILING_TESTS):
            results[STEP + step.name] = "failed"
        else:
            is_retried = step.status == "flaky" and tests <= {"passed", "skipped"}
            results[STEP + step.name] = "flaky" if is_retried else "passed"
    return results


def _branch(source: Source) -> str:
    """For a detached HEAD, the remote's branch or the pull request that was at its commit."""
    if source.branch or not source.refs or not source.commit:
        return source.branch or ""
    refs = source.refs.by_name().values()
    names = [r.name for r in refs if r.name.startswith(REMOTES) and source.commit.startswith(r.id)]
    requests = [it[1] for name in names if (it := re.match(rf"{REMOTES}(pull/\d+)/", name))]
    branches = sorted(name.removeprefix(REMOTES).partition("/")[2] for name in names)
    usual = (each for each in (_default_branch(source), "main", "master") if each in branches)
    return next(chain(requests, usual, branches), "")


def _default_branch(source: Source) -> str:
    heads = (
        ref for ref in (source.refs.listed if source.refs else ()) if ref.name == _ORIGIN + "HEAD"
    )
    return next(
        (it.id.removeprefix(SYMBOLIC + _ORIGIN) for it in heads if it.id.startswith(SYMBOLIC)), ""
    )


def summarise(record: Record, digest: str, fullness: int) -> Summary:
    source, results = record.source, results_of(record)
    has_changes = any(each.changes for each in source.with_submodules())
    values = identity(record.portable, ("job", "worker"))
    related = {each.run for each in record.inputs} | {record.replay.of if record.replay else None}
    released = record.artifacts if record.release and not record.replay else ()
    return Summary(
        id=record.id,
        digest=digest,
        fullness=fullness,
        job=_distinct(_job(record)),
        envs=_distinct(",".join(record.labels)),
        status=record.status,
        date=record.date,
        started=parse_time(record.started).astimezone(timezone.utc).isoformat("T", "milliseconds"),
        seconds=record.seconds,
        artifact_bytes=sum(each.size for each in record.artifacts) if record.artifacts else None,
        project=shortened(re.split("[/:]", re.sub(r"(\.git)?/*$", "", source.remote or ""))[-1]),
        commit=source.commit or "",
        commit_time=source.commit_time or 0,
        subject=shortened(source.subject or ""),
        branch=_distinct(_branch(source)),
        default_branch=_distinct(_default_branch(source)),
        kind="replay" if record.replay else "uncommitted" if has_changes else "committed",
        inputs=fingerprint(sorted(values.items()))
        if source.tree and not unrecorded(record)
        else record.id,
        has_gpus=bool(record.machine.gpus),
        failures=_failures(record, results),
        results=fingerprint(results) if results else "",
        has_troubled_tests=bool({*results.values()} - {"passed", "skipped"}),
        related=sorted(filter(None, related)),
        version=record.release.version if record.release else "",
        released=[each.sha256 for each in released if re.fullmatch("[0-9a-f]{64}", each.sha256)],
    )


def _job(record: Record) -> str:
    """Two commands are not one job, and neither are those of two projects in a repository."""
    name = record.steps[0].run if record.job == COMMAND_JOB else record.job
    return name if record.root == "." else f"{record.root}: {name}"


def _failures(record: Record, results: dict[str, TestStatus]) -> list[str]:
    if record.error:
        return [shortened(record.error.message)]
    step = failed_step(record)
    if record.status != "failed" or step is None:
        return []
    labels = [error.label for error in record.build_errors if error.label]
    labels = labels or [each.label for each in record.tests if results[each.label] in FAILING_TESTS]
    ending = f"{phrases.step_title(step.name)}: {phrases.step_ending(step, record)}"
    labels = sorted(set(labels)) or [ending]
    rest = len(labels) - _MOST_FAILURES_NAMED
    return [*map(shortened, labels[:_MOST_FAILURES_NAMED]), *[f"and {rest} more"] * (rest > 0)]


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def _distinct(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else shortened(text) + fingerprint(text)[:6]
