"""The locked toolchain."""

from collections.abc import Collection, Iterable, Iterator

from tfci.config import settings
from tfci.inputs.difference import Difference, between
from tfci.inputs.factor import Cause, Factor
from tfci.inputs.kind import InputKind, Values
from tfci.inputs.variables import origin_of
from tfci.model.plan import Plan
from tfci.model.recipe import Recipe
from tfci.model.record import Record
from tfci.source.git import Repository
from tfci.toolchain.lock import check_package
from tfci.toolchain.specs import PYPI_PREFIX, asked_for
from tfci.util.masking import Secrets

_SETTINGS = (settings.PYTHON_VERSION.name, settings.TOOLS.name)


class ToolchainKind(InputKind):
    fields = ("toolchain", "job_tools")

    def values(self, plan: Plan) -> Values:
        return {"toolchain": plan.toolchain.id if plan.toolchain else None}

    def differences(self, a: Plan, b: Plan, git: Repository | None) -> list[Difference]:
        """Those that either asks for by name come first."""
        found = [*between("tool", _versions(a), _versions(b))]
        found = found or [*between("tool", self.values(a), self.values(b))]
        asked = asked_for(a.toolchain, b.toolchain)
        return sorted(found, key=lambda each: each.name not in asked)

    def factors(self, good: Plan, bad: Plan) -> Iterator[Factor]:
        if not (packages := self.differences(good, bad, None)):
            return
        changed = [n for n in _SETTINGS if good.variables.get(n) != bad.variables.get(n)]
        origin = origin_of(bad, changed[0]) if changed else None
        names = [each.name for each in packages if each.name != "toolchain"]
        asked = asked_for(good.toolchain, bad.toolchain)
        named = ", ".join(n for n in names if len(names) == 1 or n in asked)
        cause = Cause(
            kind="tool",
            name=f"toolchain ({named})"
            if named and good.toolchain and bad.toolchain
            else "toolchain",
            good=good.toolchain.id if good.toolchain else None,
            bad=bad.toolchain.id if bad.toolchain else None,
            origin=origin.place if origin else None,
            details=tuple(f"{p.name}: {p.a or 'none'} -> {p.b or 'none'}" for p in packages),
        )
        yield Factor(cause, origin is None or bool(origin.file), _SETTINGS)

    def check(self, recipe: Recipe, record: Record | None) -> None:
        for package in record.toolchain.packages if record and record.toolchain else ():
            check_package(package)

    def permissions(
        self, plan: Plan, secrets: Secrets, chosen: Collection[str]
    ) -> Iterator[tuple[str, str]]:
        setting = settings.TOOLS_CHANNEL
        channel = setting.text(plan.variables)
        if plan.toolchain and channel != setting.default and setting.name not in chosen:
            yield "host", f"it unpacks packages from {channel} on this machine"

    def rows(self, plan: Plan) -> Iterator[tuple[str, str]]:
        if plan.toolchain:
            count = f" ({len(plan.toolchain.packages)} packages)" if plan.toolchain.conda else ""
            yield "tools", " ".join(plan.toolchain.specs) + count

    def dependencies(self, record: Record) -> Iterable[dict[str, object]]:
        packages = record.toolchain.packages if record.toolchain else ()
        return ({"name": each.file, "digest": {"sha256": each.sha256}} for each in packages)


def _versions(plan: Plan) -> Values:
    if (tools := plan.toolchain) is None:
        return {}
    wheels = {
        PYPI_PREFIX + each.name: f"{each.version} ({each.sha256[:12]})" for each in tools.pypi
    }
    return {each.name: f"{each.version} ({each.build})" for each in tools.conda} | wheels
