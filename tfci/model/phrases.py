"""Single values as people read them."""

import re
from collections.abc import Sequence

from tfci.model.downloads import Recording, downloads_of, packages_of, repositories_of
from tfci.model.plan import Plan, Source
from tfci.model.record import Drift, Log, Machine, Record, StepResult
from tfci.util.plain_text import without_codes

_SHORT_REST = 5


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 60:
        return f"{round(seconds, 1):g}s"
    minutes, rest = divmod(round(seconds), 60)
    parts = ((minutes // 60, "h"), (minutes % 60, "m"), (rest, "s"))
    return "".join(f"{count}{unit}" for count, unit in parts if count)


def size(count: int) -> str:
    units = ["B", "KiB", "MiB", "GiB"]
    power = min(max(count.bit_length() - 1, 0) // 10, len(units) - 1)
    return f"{round(count / 1024**power, 1):g} {units[power]}"


def headline(plan: Plan) -> str:
    given = [f"TFCI={','.join(plan.envs)}"] * bool(plan.envs) + [*plan.labels[len(plan.envs) :]]
    return f"{plan.job} with {' '.join(given)}" if given else plan.job


def source(state: Source) -> str:
    if state.tree is None and state.commit is None:
        return "not in git"
    commit = state.headline or "no commit"
    return commit + (f" (and {len(state.changes)} uncommitted)" if state.changes else "")


def drift(changed: Drift) -> str:
    parts = [
        changed.head and f"HEAD moved to {changed.head[:12]}",
        changed.edited and f"{first_few(changed.edited)} changed",
        changed.created and f"{first_few(changed.created)} appeared",
    ]
    return "; ".join(each for each in parts if each)


def source_changed(changed: Drift) -> str:
    return f"the source changed during the run ({drift(changed)})"


def step_title(name: str) -> str:
    """A step that was given no name is called "step 2" already."""
    return name if name.startswith("step ") else f"step {name}"


def step_ending(step: StepResult, record: Record) -> str:
    attempts = f"{step.attempts} attempts" * (step.attempts > 1)
    is_allowed = step.status == "failed" and not step.fails_the_job
    notes = (_ending(step, record), attempts, "the job went on" * is_allowed)
    return ", ".join(filter(None, notes))


def _ending(step: StepResult, record: Record) -> str:
    if step.hit_job_timeout:
        return f"the job timed out after {duration(record.timeout)}"
    if step.limit_hit == "time":
        return f"timed out after {duration(step.timeout)}"
    if step.limit_hit == "memory":
        limit = record.sandbox.limits.memory or record.machine.memory
        return f"ran out of memory (the limit is {size(limit)})"
    return f"exit code {step.exit_code}" if step.exit_code else ""


def message_and_tail(output: Log | StepResult) -> str:
    """The tail alone will do if it is short and has the whole message."""
    tail, lines = output.tail or "", output.excerpt.lines if output.excerpt else ()
    plain = without_codes(tail)
    rest = [each for each in plain.splitlines() if each.rstrip() not in lines]
    if not lines or (len(rest) <= _SHORT_REST and all(each in plain for each in lines)):
        return tail
    return "\n".join([*lines, "(the output ends with)", *rest[-_SHORT_REST:]] if rest else lines)


def machine(facts: Machine) -> str:
    parts = [facts.system, facts.architecture, f"{facts.cpus} CPUs", size(facts.memory)]
    worker = [f"worker {facts.worker}"] if facts.worker else []
    parts = parts if facts.system else []  # the worker has yet to say
    return ", ".join([*worker, *parts, *facts.gpus])


def downloads(recording: Recording) -> str:
    answers = recording.answers
    files, packages, repositories = (
        downloads_of(answers),
        packages_of(answers),
        repositories_of(answers),
    )
    parts = [f"{len(files):,} recorded ({size(sum(each.size for each in files))})"]
    parts += [f"{len(packages):,} package{'s' * (len(packages) > 1)}"] * bool(packages)
    parts += [f"as of {recording.as_of}"] * bool(recording.as_of)
    return ", ".join([*parts, *(f"{each.url} at {each.commit[:12]}" for each in repositories[:5])])


def naturally(text: str) -> str:
    """A key that puts py39 before py310."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), text)


def first_few(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
