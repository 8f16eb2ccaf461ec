"""How the machines of two runs differ from each other, and from this one."""

from msgspec import Struct

from tfci.inputs.process import process_facts
from tfci.model.record import Record
from tfci.replay.diff import hardware_facts, machine_facts
from tfci.replay.likely_reasons import circumstances, circumstances_of
from tfci.replay.original import Original


class MachineFact(Struct, frozen=True):
    name: str
    good: str | None  # None if it is not known
    bad: str | None
    here: str | None


def machine_differences(good: Original, bad: Original, here: Record) -> list[MachineFact]:
    def facts(original: Original) -> dict[str, str | None]:
        recipe, record = original.recipe, original.record
        known = (
            hardware_facts(recipe.hardware, recipe.process) if recipe.hardware.architecture else {}
        )
        return (machine_facts(record) if record else known) | process_facts(recipe.process)

    ours = Original.of_record(here, None)
    columns = facts(good), facts(bad), facts(ours)
    # A trial has a path and a day of its own, which says nothing unless the two differ in that.
    between_them = [
        MachineFact(each.name, each.a, each.b, circumstances_of(ours).get(each.name))
        for each in circumstances(good, bad)
    ]
    return [
        MachineFact(name, *(column.get(name) for column in columns))
        for name in columns[-1]
        if len({column[name] for column in columns if name in column}) > 1
    ] + between_them
