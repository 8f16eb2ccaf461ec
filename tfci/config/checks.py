"""Results of composition that are probably not what was meant. order.py covers the order."""

from collections.abc import Iterator, Mapping

from tfci.config.settings import SETTINGS, Setting
from tfci.config.trace import Command, Trace
from tfci.model.configured import Assignment
from tfci.util.errors import UsageError, did_you_mean


def refuse_bad_numbers(assignments: Mapping[str, Assignment]) -> None:
    for name, assignment in assignments.items():
        setting = SETTINGS.get(name)
        if setting and setting.kind == "seconds" and not setting.accepts(assignment.value or ""):
            raise UsageError(
                f"{assignment.place}: {name} is '{assignment.value}'",
                f"give a whole number of seconds, such as {setting.default}.",
            )


def conflicts(trace: Trace) -> list[str]:
    """Two Pythons or two platforms: an error among shipped envs, else a warning."""
    warnings = []
    for setting in (each for each in SETTINGS.values() if each.selects):
        chosen: dict[str, tuple[Command, str]] = {
            command.env.name: (command, write.value)
            for command, write in trace.writes()
            if write.name == setting.name and write.kind == "set"
            if write.value and command.position > 0
        }
        if len({value for _, value in chosen.values()}) < 2:
            continue
        named = " and ".join(f"'{name}' ({each.place})" for name, (each, _) in chosen.items())
        message = f"{named} each select a {setting.selects}"
        if len({value for command, value in chosen.values() if command.env.shipped}) > 1:
            raise UsageError(message, f"keep one {setting.selects} in TFCI.")
        warnings.append(f"{message}; the last one wins. Keep one.")
    return warnings


def stale_after_overrides(trace: Trace, overrides: Mapping[str, str]) -> Iterator[str]:
    """An override replaces one value, and nothing derived from that is computed again."""
    # For each variable, the overridden ones whose old value it still holds, and where it got them.
    holds: dict[str, dict[str, str]] = {}
    for command in trace.commands:
        outdated = {
            name: command.place
            for name, seen in command.reads.items()
            if name in overrides and (seen or "") != overrides[name]
        }
        if not command.writes:
            for name in outdated:
                yield (
                    f"{command.place} did not see your override of {name}, which applies last. "
                    "Set it in an env instead."
                )
        for name in command.reads:
            outdated = {**holds.get(name, {}), **outdated}
        for write in command.writes:
            kept = holds.get(write.name, {}) if write.kind != "set" else {}
            holds[write.name] = {**kept, **outdated}
    for derived, sources in holds.items():
        if derived not in overrides:
            for name, place in sources.items():
                yield (
                    f"{derived} is stale: {place} built it from {name} before your override "
                    f"applied. Select an env that sets {name}, or override {derived} too."
                )


def unknown_names_and_values(trace: Trace, final: Mapping[str, Assignment]) -> Iterator[str]:
    declared = {write.name for command, write in trace.writes() if command.position == 0}
    known = declared | set(SETTINGS)
    for name, last in final.items():
        if last.value is None or not name.startswith("TFCI_"):
            continue
        if name not in known:
            suffixes = [each.removeprefix("TFCI_") for each in known if each.startswith("TFCI_")]
            guess = did_you_mean(name.removeprefix("TFCI_"), suffixes).replace(" '", " 'TFCI_")
            yield (
                f"{last.place}: unknown variable {name}; {guess}"
                "declare your own variables in ci/envs/ci_default."
            )
            continue
        setting = SETTINGS.get(name) or Setting(name, "", "switch" if _is_switch(name) else "text")
        if not setting.accepts(last.value):
            yield f"{last.place}: {name}='{last.value}' means off. Only 1 turns a switch on."


def _is_switch(name: str) -> bool:
    return name.endswith("_ENABLE")
