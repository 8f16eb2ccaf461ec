"""Finding a logged job in the commit's workflow files, which have what its log lacks."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from tfci.providers.commit_files import CommitFiles, Yaml, listed, mapping, text
from tfci.providers.github.log import JobLog, LoggedStep

FOLDER = ".github/workflows"
MASK = "***"
MAX_WORKFLOWS = 500
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)


class Definition(Struct, frozen=True):
    """A job in a workflow file, laid beside its log."""

    path: str
    workflow: Yaml
    job_id: str
    job: Yaml
    steps: dict[int, Yaml]  # by the number of the logged step, unless that is within an action
    later: list[Yaml]  # those after the last that ran
    known: dict[str, str]  # the values of expressions, as far as the log shows them

    def default(self, key: str) -> str:
        runs = (mapping(mapping(x.get("defaults")).get("run")) for x in (self.job, self.workflow))
        return next(filter(None, (text(each.get(key)) for each in runs)), "")

    def env(self, step: Yaml) -> Yaml:
        return {
            k: v for x in (self.workflow, self.job, step) for k, v in mapping(x.get("env")).items()
        }


def has_expressions(template: str) -> bool:
    return "${{" in template


def expanded(template: str, known: Mapping[str, str]) -> str | None:
    """None if it has an expression whose value is not known."""
    if any(each.strip() not in known for each in _EXPRESSION.findall(template)):
        return None
    return _EXPRESSION.sub(lambda each: known[each[1].strip()], template)


def definitions_of(log: JobLog, files: CommitFiles) -> list[Definition]:
    """The jobs whose steps fit the log. If some also have its name, only those."""
    paths = [each for each in files.names(FOLDER) if each.endswith((".yml", ".yaml"))]
    found = []
    for path in paths[:MAX_WORKFLOWS]:
        workflow = files.document(path)
        for job_id, job in mapping(workflow.get("jobs")).items():
            written = [mapping(each) for each in listed(mapping(job).get("steps"))]
            if numbers := _aligned(log.steps, written):
                steps = {logged: written[number] for logged, number in numbers.items()}
                known = dict(_values(log, job_id, job, steps))
                later = written[max(numbers.values()) + 1 :]
                found.append(Definition(path, workflow, job_id, job, steps, later, known))
    return [each for each in found if _has_name(each, log.name)] or found


def _has_name(definition: Definition, name: str) -> bool:
    own, name = text(definition.job.get("name")) or definition.job_id, name.rpartition(" / ")[2]
    return _fits(own, name) or _fits(own, name.partition(" (")[0])


def _aligned(logged: Sequence[LoggedStep], written: Sequence[Yaml]) -> dict[int, int]:
    """Empty unless each logged step is one of the written ones, or within such an action."""
    numbers: dict[int, int] = {}
    at, has_failed, may_be_inner = 0, False, False
    for index, step in enumerate(logged):
        for number in range(at, len(written)):
            if is_step(step, written[number]):
                numbers[index], at = number, number + 1
                may_be_inner = step.script is None and not step.output.strip()
                break
            if "if" not in written[number] and not has_failed:
                break
        if index not in numbers and not may_be_inner:
            return {}
        has_failed |= bool(step.failure or step.has_error)
    is_cut_short = has_failed or all("if" in each for each in written[at:])
    return numbers if is_cut_short or len(numbers) == len(logged) else {}


def is_step(step: LoggedStep, written: Yaml) -> bool:
    if step.script is None:
        return step.title.lower().rstrip("/") == text(written.get("uses")).lower().rstrip("/")
    return "run" in written and _fits(text(written["run"]), step.script)


def _fits(template: str, logged: str) -> bool:
    """An expression stands for any text, and so does a mask."""
    first, *others = (" ".join(x.split()) for x in _EXPRESSION.split(template)[::2])
    logged = " ".join(logged.split())
    if MASK in logged and MASK not in template:
        seen = logged.partition(MASK)[0].rstrip()
        return seen.startswith(first) or first.startswith(seen)
    if not others or not logged.startswith(first):
        return logged == first
    at = len(first)
    for piece in others[:-1]:
        if (at := logged.find(piece, at)) < 0:
            return False
        at += len(piece)
    return logged[at:].endswith(others[-1])


def _values(
    log: JobLog, job_id: str, job: Yaml, steps: Mapping[int, Yaml]
) -> Iterator[tuple[str, str]]:
    matrix = mapping(mapping(job.get("strategy")).get("matrix"))
    axes = [name for name in matrix if name not in ("include", "exclude")]
    name = text(job.get("name")) or job_id
    if own := re.fullmatch(rf"{re.escape(name)} \((.*)\)", log.name):
        yield from (
            (f"matrix.{axis}", value)
            for axis, value in zip(axes, own[1].split(", "), strict=False)
            if value in listed(matrix[axis])
        )
    pairs = [(name, log.name)]
    for index, written in steps.items():
        step = log.steps[index]
        for key, table in (("with", step.inputs), ("env", step.env)):
            pairs += (
                (text(v), table[n]) for n, v in mapping(written.get(key)).items() if n in table
            )
        pairs.append((text(written.get("run")).strip(), (step.script or "").strip()))
    for template, logged in pairs:
        if len(parts := _EXPRESSION.split(template)) == 3 and MASK not in logged:
            before, expression, after = parts
            if logged.startswith(before) and logged[len(before) :].endswith(after):
                yield expression.strip(), logged[len(before) : len(logged) - len(after)]
