"""How the machines of two runs differ from each other, and from this one."""

from msgspec import Struct

from tfci.model.record import Record
from tfci.replay.diff import hardware_facts, machine_facts
from tfci.replay.original import Original


class MachineFact(Struct, frozen=True):
    name: str
    good: str | None  # None if it is not known
    bad: str | None
    here: str | None


def machine_differences(good: Original, bad: Original, here: Record) -> list[MachineFact]:
    def facts(original: Original) -> dict[str, str | None]:
        if original.record:
            return machine_facts(original.record)
        hardware = original.recipe.hardware
        return hardware_facts(hardware) if hardware.architecture else {}

    columns = facts(good), facts(bad), machine_facts(here)
    return [
        MachineFact(name, *(column.get(name) for column in columns))
        for name in columns[-1]
        if len({column[name] for column in columns if name in column}) > 1
    ]
