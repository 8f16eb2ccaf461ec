"""How two runs ended differently: steps, tests and artifacts."""

from collections.abc import Iterator

from tfci.inputs.difference import Difference, between, on_one_side
from tfci.logs.excerpt import find_excerpt
from tfci.logs.noise import denoiser
from tfci.model.outcome import failed_step
from tfci.model.record import Log, Record, StepResult, TestResult


def result_differences(a: Record, b: Record) -> Iterator[Difference]:
    def endings(record: Record) -> dict[str, str | None]:
        return {
            step.name: step.status
            + (f" ({step.limit_hit} limit)" if step.limit_hit else "")
            + (f" (exit code {step.exit_code})" if step.exit_code else "")
            for step in record.steps
        }

    steps, tests = list(between("step", endings(a), endings(b))), list(_tests(a, b))
    first, second = failed_step(a), failed_step(b)
    if first and second and not steps and not tests and not (a.tests and b.tests):
        words = _other_words((a, first), (b, second))
        steps = [Difference("step", first.name, "failed", "failed", details=words)] if words else []
    yield from steps + tests
    if a.status == b.status == "passed" or (a.artifacts and b.artifacts):
        hashes = ({each.name: f"sha256:{each.sha256}" for each in r.artifacts} for r in (a, b))
        yield from between("artifact", *hashes)


def _tests(a: Record, b: Record) -> Iterator[Difference]:
    def results(record: Record) -> dict[str, TestResult]:
        return {test.label: test for test in record.tests}

    then, now = results(a), results(b)
    if a.narrowed_to or b.narrowed_to:
        then, now = ({n: tests[n] for n in then.keys() & now.keys()} for tests in (then, now))
    found = []
    for label in sorted(then.keys() | now.keys()):
        first, second = then.get(label), now.get(label)
        statuses = first.status if first else None, second.status if second else None
        if statuses[0] != statuses[1]:
            found.append(Difference("test", label, *statuses))
        elif first and second and first.status == "failed" and first.log and second.log:
            words = _other_words((a, first.log), (b, second.log))
            found += [Difference("test", label, *statuses, details=words)] if words else []
    return iter(sorted(found, key=lambda each: "failed" not in (each.a, each.b)))


def _other_words(*sides: tuple[Record, StepResult | Log]) -> tuple[str, ...]:
    """An older record has only the tail."""
    has_excerpts = all(output.excerpt for _, output in sides)
    found = []
    for record, output in sides:
        if output.tail is None:
            return ()
        denoised = denoiser(record)
        excerpt = output.excerpt if has_excerpts else None
        lines = (excerpt or find_excerpt(output.tail, denoised)).lines
        found.append([*map(denoised, lines)])
    return on_one_side(*found)
