"""All but the source in which two Plans differ, as factors, and the Plans between the two."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from tfci.config import settings
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.variables import Variables, origin_of, with_variables_of
from tfci.model import phrases
from tfci.model.configured import Step
from tfci.model.plan import COMMAND_JOB, Plan, SandboxSpec
from tfci.replay.diff import package_differences

_OF_THE_TOOLCHAIN = (settings.PYTHON_VERSION.name, settings.TOOLS.name)
_OF_THE_IMAGE = tuple(
    each.name
    for each in (
        *(settings.DOCKER_IMAGE, settings.DOCKER_ENABLE, settings.DOCKER_PULL),
        *(settings.HOST_IMAGE, settings.REBUILD, settings.REBUILD_ARGS),
    )
)


class Setups:
    def __init__(self, good: Plan, bad: Plan) -> None:
        self._good, self._bad = good, bad
        tools, image = [*self._toolchain()], [*self._image()]
        covered = _OF_THE_TOOLCHAIN * len(tools) + _OF_THE_IMAGE * len(image)
        self._variables = Variables(good, bad, covered)
        self._limits = dict(self._time_limits())
        self.factors = [
            *(*self._command(), *tools, *self._bazel(), *image, *self._variables.factors),
            *(*self._limits.values(), *self._inputs(), *self._edition()),
        ]

    def plan(self, taken: Collection[Factor]) -> Plan:
        plan = self._good
        for factor in taken:
            plan = factor.take(plan)
        return self.with_time_limits(self._variables.with_options(plan, taken), taken)

    def with_time_limits(self, plan: Plan, taken: Collection[Factor]) -> Plan:
        def limited(step: Step) -> Step:
            if step.name not in self._limits:
                return step
            end = self._bad if self._limits[step.name] in taken else self._good
            return replace(step, timeout=_timeouts(end)[step.name])

        return replace(plan, steps=tuple(map(limited, plan.steps)))

    @property
    def steps_follow_the_files(self) -> bool:
        """Whether it is one job, whose definition the source changes."""
        good, bad = self._good, self._bad
        return good.job == bad.job != COMMAND_JOB and _commands(good) != _commands(bad)

    def _command(self) -> Iterator[Factor]:
        good, bad = self._good, self._bad
        if (good.job, _commands(good)) == (bad.job, _commands(bad)) or self.steps_follow_the_files:
            return
        a, b = (each.steps[0].run if each.job == COMMAND_JOB else each.job for each in (good, bad))
        fields = ("job", "steps", "report_globs", "upstream")
        yield Factor(
            Cause(kind="command", name="job" if good.job != bad.job else "command", good=a, bad=b),
            lambda plan: replace(plan, **{name: getattr(bad, name) for name in fields}),
        )

    def _toolchain(self) -> Iterator[Factor]:
        good, bad = self._good, self._bad
        packages, asked_for = package_differences(good.toolchain, bad.toolchain)
        if not packages:
            return
        changed = [n for n in _OF_THE_TOOLCHAIN if good.variables.get(n) != bad.variables.get(n)]
        origin = origin_of(bad, changed[0]) if changed else None
        named = ", ".join(each.name for each in packages if each.name in asked_for)
        has_both = good.toolchain and bad.toolchain
        cause = Cause(
            kind="tool",
            name=f"toolchain ({named})" if named and has_both else "toolchain",
            good=good.toolchain.id if good.toolchain else None,
            bad=bad.toolchain.id if bad.toolchain else None,
            origin=origin.place if origin else None,
            details=tuple(f"{p.name}: {p.a or 'none'} -> {p.b or 'none'}" for p in packages),
        )

        def take(plan: Plan) -> Plan:
            plan = with_variables_of(bad, _OF_THE_TOOLCHAIN, plan)
            return replace(plan, toolchain=bad.toolchain, job_tools=bad.job_tools)

        yield Factor(cause, take, is_from_files=origin is None or bool(origin.file))

    def _bazel(self) -> Iterator[Factor]:
        good, bad = (p.replay.bazel_version if p.replay else None for p in (self._good, self._bad))

        def take(plan: Plan) -> Plan:
            return replace(plan, replay=plan.replay and replace(plan.replay, bazel_version=bad))

        if good != bad:
            yield Factor(Cause(kind="tool", name="bazel", good=good, bad=bad), take, True)

    def _image(self) -> Iterator[Factor]:
        good, bad = self._good.sandbox, self._bad.sandbox
        if _is_one_image(good, bad):
            return
        name = settings.DOCKER_IMAGE.name if bad.image else settings.DOCKER_ENABLE.name
        cause = Cause(
            kind="image",
            name=bad.image or good.image or "sandbox",
            good=phrases.sandbox(good),
            bad=phrases.sandbox(bad),
            origin=origin_of(self._bad, name).place if name in self._bad.variables else None,
        )

        def take(plan: Plan) -> Plan:
            return replace(with_variables_of(self._bad, _OF_THE_IMAGE, plan), sandbox=bad)

        yield Factor(cause, take, bool(origin_of(self._bad, name).file))

    def _time_limits(self) -> Iterator[tuple[str, Factor]]:
        good, bad = _timeouts(self._good), _timeouts(self._bad)
        for name in (name for name in bad if name in good and good[name] != bad[name]):
            a, b = (phrases.duration(each[name]) or None for each in (good, bad))
            yield name, Factor(Cause(kind="limit", name=f"time of '{name}'", good=a, bad=b))

    def _inputs(self) -> Iterator[Factor]:
        good, bad = self._good.inputs, self._bad.inputs
        if differing := {(i.path, i.sha256) for i in good} ^ {(i.path, i.sha256) for i in bad}:
            a, b = (", ".join(sorted({f"run {i.run}" for i in each})) for each in (good, bad))
            cause = Cause(
                kind="input",
                name=", ".join(sorted({each.job for each in (*good, *bad)})),
                good=a or None,
                bad=b or None,
                details=tuple(sorted({path for path, _ in differing})),
            )
            yield Factor(cause, lambda plan: replace(plan, inputs=bad))

    def _edition(self) -> Iterator[Factor]:
        good, bad = self._good, self._bad
        if good.date != bad.date:
            cause = Cause(
                kind="variable", name=settings.DATE_VARIABLE, good=good.date, bad=bad.date
            )
            yield Factor(cause, lambda plan: replace(plan, date=bad.date))
        if good.release != bad.release:
            a, b = (each.release.version if each.release else None for each in (good, bad))
            cause = Cause(kind="variable", name=settings.VERSION_VARIABLE, good=a, bad=b)
            yield Factor(cause, lambda plan: replace(plan, release=bad.release))


def _commands(plan: Plan) -> list[tuple[str, str]]:
    return [(step.name, step.run) for step in plan.steps]


def _timeouts(plan: Plan) -> dict[str, int | None]:
    return {step.name: step.timeout for step in plan.steps}


def _is_one_image(a: SandboxSpec, b: SandboxSpec) -> bool:
    if "host" in (a.kind, b.kind):
        return a.kind == b.kind
    if a.pins and b.pins:
        return bool({*a.pins} & {*b.pins})
    return a.image == b.image and (a.platform == b.platform or None in (a.platform, b.platform))
