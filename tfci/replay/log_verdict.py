"""Whether a replay reproduced a job of which only the log is known."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from tfci.inputs.difference import Difference
from tfci.logs.installed import Installed
from tfci.logs.missing_programs import missing_programs
from tfci.logs.step_failure import StepFailure
from tfci.model.imported import SET_UP
from tfci.model.outcome import FailedTest, Outcome, failed_step
from tfci.model.phrases import first_few
from tfci.model.record import Record, StepResult
from tfci.providers.logged_job import ImportedJob, LoggedJob, StepOutput, lines_of
from tfci.replay.fit import MissingResource
from tfci.replay.verdict import Verdict, compare_outcomes
from tfci.store.runs import Run
from tfci.util.fingerprint import fingerprint

_MOST_LISTED = 5
_MASK = re.compile(r"\*\*\*|\[MASKED\]")
_STAND_INS = re.compile(rb"(?<![\w./-])/[^\s:'\"]*?/tfci/slots/[\w-]+/work/scratch/machine(?=/)")


class LogComparison(Struct, frozen=True):
    verdict: Verdict
    packages: list[Difference]
    failures: dict[str, StepFailure]  # of the replay


def compare_with_log(
    logged: LoggedJob,
    job: ImportedJob,
    run: Run,
    lacks: Sequence[MissingResource],
    *,
    other_code: bool,
) -> LogComparison:
    record = run.record
    failures, installed = _read(logged, run)
    failures = {name: each for name, each in failures.items() if name not in job.uncompared}
    packages = _other_packages(job, record, installed)
    if job.doubt or job.ending is None:
        return LogComparison(Verdict("unknown", (job.doubt,)), packages, failures)
    if record.status not in ("passed", "failed"):
        why = f"the replay did not finish: its status is {record.status}"
        return LogComparison(Verdict("unknown", (why,)), packages, failures)
    # What fails only now, and after the failure, is more likely an upload than a test.
    late = [s.name for s in record.steps if s.when != "success" and s.name not in job.failures]
    first = failed_step(record)
    compared = {n: f for n, f in failures.items() if n not in late or (first and n == first.name)}
    theirs, ours = _outcome(record, job.failures), _outcome(record, compared)
    verdict = compare_outcomes(theirs, ours, other_code=other_code)
    if verdict.word != "different" and (others := [*_other_commands(job.failures, compared)]):
        verdict = Verdict("different", tuple(others))
    versions = [f"the log has {d.name} {d.a}, and the replay got {d.b}" for d in packages]
    doubts = [*_troubles(job, record, failures), *versions[:_MOST_LISTED]]
    doubts += (f"unmatched: {each.text}" for each in lacks)
    reasons = [*verdict.reasons[:_MOST_LISTED]]  # so that the doubts stay in sight
    if more := len(verdict.reasons[_MOST_LISTED:]):
        reasons.append(f"{more} more tests or steps differ")
    if verdict.word == "same":
        reasons += (
            f"step '{n}' then failed only in the replay" for n in failures.keys() - compared
        )
    if job.never_ran and record.status == "passed":
        reasons.append(
            f"the job never got to {first_few([repr(each) for each in job.never_ran])}, so its "
            "log does not show that part, and the replay has not run it"
        )
    is_doubtful = any(e.needed for e in lacks) or (verdict.word == "different" and bool(doubts))
    word = "unknown" if is_doubtful else verdict.word
    return LogComparison(Verdict(word, (*reasons, *doubts)), packages, failures)


def _outcome(record: Record, failures: dict[str, StepFailure]) -> Outcome:
    ending = (s.name for s in record.steps if s.name in failures and not s.continue_on_error)
    name = next(ending, None)
    others = {
        n: fingerprint(f.exit_code, f.tests or f.excerpt.signature.message)
        for n, f in failures.items()
        if n != name
    }
    if name is None:
        return Outcome(status="passed", other_failed_steps=others)
    failure = failures[name]
    return Outcome(
        status="failed",
        step=name,
        exit_code=failure.exit_code,
        tests=tuple(FailedTest(label=each) for each in failure.tests),
        test_count=len(failure.tests),
        signature=failure.excerpt.signature,
        other_failed_steps=others,
    )


def _other_commands(then: dict[str, StepFailure], now: dict[str, StepFailure]) -> Iterator[str]:
    for name in (each for each in then if each in now):
        if (a := then[name].command) != (b := now[name].command):
            yield f"step '{name}' failed at its command {a} in the original, and now at {b}"


def _troubles(job: ImportedJob, record: Record, failures: dict[str, StepFailure]) -> Iterator[str]:
    """Signs that the replay failed through a fault of its surroundings."""
    for step in (each for each in record.steps if each.name in failures):
        if step.run.startswith(SET_UP):
            yield f"step '{step.name}' stands in for the CI service's own set-up, and it failed"
        elif step.limit_hit:
            yield f"step '{step.name}' hit its {step.limit_hit} limit"
    then, now = (
        [line for each in found.values() for line in each.excerpt.lines]
        for found in (job.failures, failures)
    )
    yield from (line for line in now if line.startswith("tfci cannot run "))
    if missing := [each for each in missing_programs(now) if each not in missing_programs(then)]:
        yield f"the replay lacks {first_few(missing)}; --set TFCI_TOOLS=PACKAGE adds a tool"
    if any(map(_MASK.search, then)) and not any(map(_MASK.search, now)):
        yield "the log masks a part of the failure's message"
    failed = [
        f"{a.url}: {a.error}"
        for a in (record.recording.answers if record.recording else ())
        if a.error
    ]
    failed += (f"{each.url}: {each.reason}" for each in record.unrecorded_requests if each.failed)
    yield from (f"a request failed: {each}" for each in failed[:_MOST_LISTED])
    # Such as an index that did not say when its files were published.
    yield from (each for each in record.unrecorded_downloads if "--as-of-run" in each)


def _other_packages(job: ImportedJob, record: Record, installed: Installed) -> list[Difference]:
    got = {each.name: each.version for each in record.packages if each.ecosystem == "pypi"}
    got |= installed.packages
    return [
        Difference("package", name, version, got[name])
        for name, version in sorted(job.packages.items())
        if got.get(name, version) != version
    ]


def _read(logged: LoggedJob, run: Run) -> tuple[dict[str, StepFailure], Installed]:
    failures, installed = {}, Installed()
    with run.folder.log.open("rb") as log, closing(StepOutput.temporary()) as output:
        for step in run.record.steps:
            command = 0
            for line in logged.as_logged(_lines(log, step, run.record)):
                if line is None:
                    command += 1
                    output.empty_into(installed)
                else:
                    output.write(line)
            if step.status == "failed":
                failure = output.failure(step.exit_code, run.record.started)
                failures[step.name] = replace(failure, command=command)
            output.empty_into(installed)
    return failures, installed


def _lines(log: BinaryIO, step: StepResult, record: Record) -> Iterator[bytes]:
    """With the service's paths, where the steps had others."""
    assert record.imported
    start, end = step.log_bytes or (0, 0)
    clone, checkout = map(os.fsencode, (record.machine.checkout, record.imported.checkout))
    log.seek(start)
    for line in lines_of(log):
        if start >= end:
            return
        line, start = line[: end - start], start + len(line)
        yield _STAND_INS.sub(b"", line).replace(clone, checkout) if b"/tfci/" in line else line
