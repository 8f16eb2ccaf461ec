"""A search for the package that makes the difference between two locks."""

from collections.abc import Iterator

from msgspec.structs import replace

from tfci.config import settings
from tfci.inputs.factor import Cause, Factor
from tfci.model.plan import CondaPackage, Plan
from tfci.search.search import State
from tfci.search.subject import Edit, EditedRunner, Subject
from tfci.session import Session
from tfci.source.history import History
from tfci.store.runs import Run
from tfci.toolchain import mixing
from tfci.util.fingerprint import fingerprint


def within_toolchain(
    outer: Subject, run: EditedRunner, good: Plan, bad: Plan, session: Session
) -> Iterator[Subject]:
    """Nothing of another Python's packages would mix."""
    a, b, python = good.toolchain, bad.toolchain, settings.PYTHON_VERSION
    if not (a and b) or python.text(good.variables) != python.text(bad.variables):
        return
    if len(names := mixing.choices(a, b)) < 2:
        return
    channel = settings.TOOLS_CHANNEL.text(session.secrets.refill_all(bad.variables))

    def run_mix(state: State, shape: Edit) -> Run:
        tools = mixing.mixed(a, b, [names[n] for n in state.factors], channel, session.cache)
        return run(lambda plan: replace(plan, toolchain=tools), (), shape)

    first, second = mixing.by_name(a), mixing.by_name(b)
    yield Subject(
        key=fingerprint(outer.key, a.id, b.id),
        history=History("", ""),
        clone=None,
        run=run_mix,
        factors=[Factor(_cause(first.get(name), second.get(name))) for name in names],
        good=outer.good,
        bad=outer.bad,
    )


def _cause(a: mixing.AnyPackage | None, b: mixing.AnyPackage | None) -> Cause:
    either = b or a
    assert either
    good, bad = (each.version if each else None for each in (a, b))
    if a and b and good == bad:
        good, bad = (f"{each.version} ({each.file})" for each in (a, b))
    ecosystem = "conda" if isinstance(either, CondaPackage) else "pypi"
    return Cause(
        kind="package",
        name=either.name,
        good=good,
        bad=bad,
        origin="the toolchain",
        ecosystem=ecosystem,
    )
