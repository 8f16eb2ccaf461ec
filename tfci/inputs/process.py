"""What the operating system gives the steps: CPUs, resource limits and a umask."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tfci.inputs.checks import TEXT, match, require
from tfci.inputs.difference import Difference
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind
from tfci.model.plan import Plan, ProcessFacts
from tfci.model.recipe import Recipe
from tfci.model.record import Record
from tfci.sandbox.process_facts import LIMITS
from tfci.source.git import Repository

_CPUS, _UMASK = "usable CPUs", "umask"


class ProcessKind(InputKind):
    """A new Plan has none, so `--resume` compares a run's with this machine's, as a fact of it."""

    fields = ("process",)

    def differences(self, a: Record, b: Record, git: Repository | None) -> Iterator[Difference]:
        return process_differences(a.process, b.process)

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        for each in process_differences(good.process, bad.process):
            yield Factor(Cause(kind="limit", name=each.name, good=each.a, bad=each.b))

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        a, b, names = good.process, bad.process, {each.cause.name for each in taken}
        if not (a and b):
            return replace(plan, process=a or b)
        # All trials have one path, since a build starts from nothing at another.
        process = replace(
            b,
            cpus=b.cpus if _CPUS in names or a.cpus is None else a.cpus,
            umask=(b if _UMASK in names else a).umask,
            limits=b.limits | {n: v for n, v in a.limits.items() if _label(n) not in names},
        )
        return replace(plan, process=process)

    def check(self, recipe: Recipe, record: Record | None) -> None:
        if process := recipe.process:
            require((process.cpus or 1) > 0 and 0 <= process.umask <= 0o777, "process")
            match(r"(\d{1,20}|unlimited):(\d{1,20}|unlimited)", "limit", *process.limits.values())
            match(TEXT, "path", process.path)


def process_facts(process: ProcessFacts | None) -> dict[str, str | None]:
    if process is None:
        return {}
    limits = {_label(name): value for name, value in process.limits.items() if name in LIMITS}
    cpus = {_CPUS: str(process.cpus)} if process.cpus else {}
    return {**cpus, **limits, _UMASK: f"{process.umask:03o}"}


def process_differences(a: ProcessFacts | None, b: ProcessFacts | None) -> Iterator[Difference]:
    first, second = process_facts(a), process_facts(b)
    for name in (name for name in first if name in second and first[name] != second[name]):
        yield Difference("limit", name, first[name], second[name])


def _label(limit: str) -> str:
    return f"ulimit -{LIMITS[limit].option} ({limit})" if limit in LIMITS else limit
