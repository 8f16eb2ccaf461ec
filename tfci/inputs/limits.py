"""The limits on a container's memory, CPUs and GPUs, and on the job's and each step's time."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict, replace

from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind, Values
from tfci.model import phrases
from tfci.model.configured import Step
from tfci.model.plan import Plan

_OF_THE_JOB = "time of the job"


class LimitsKind(InputKind):
    """The container's come from TFCI_DOCKER_ARGS, so a trial takes them as its options."""

    fields = ("sandbox.limits", "steps.timeout", "timeout")
    scopes = {"^(?!time of )": "worker"}
    in_diff = "limit"

    def values(self, plan: Plan) -> Values:
        given = {n: v for n, v in asdict(plan.sandbox.limits).items() if v is not None}
        sizes = {
            n: f"{v / 2**20:.12g} MiB" for n, v in given.items() if n in ("memory", "shm_size")
        }
        times = {name: f"{seconds} s" for name, seconds in _timeouts(plan).items() if seconds}
        return {name: str(value) for name, value in given.items()} | sizes | times

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        first, second = _timeouts(good), _timeouts(bad)
        for name in (name for name in second if name in first and first[name] != second[name]):
            a, b = (phrases.duration(each[name]) or None for each in (first, second))
            yield Factor(Cause(kind="limit", name=name, good=a, bad=b))

    def take(self, plan: Plan, good: Plan, bad: Plan, taken: Sequence[Factor]) -> Plan:
        times = {
            each.cause.name: _timeouts(bad if each in taken else good)[each.cause.name]
            for each in self.factors(good, bad)
        }
        steps = (replace(s, timeout=times.get(_time_of(s), s.timeout)) for s in plan.steps)
        return replace(plan, steps=tuple(steps), timeout=times.get(_OF_THE_JOB, plan.timeout))


def _time_of(step: Step) -> str:
    return f"time of '{step.name}'"


def _timeouts(plan: Plan) -> dict[str, int | None]:
    return {_time_of(step): step.timeout for step in plan.steps} | {_OF_THE_JOB: plan.timeout}
