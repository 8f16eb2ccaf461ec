"""The overview's cards. Failures that began together share one."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from tfci.dashboard.branches import Branch
from tfci.dashboard.failures import Failure, FailureState
from tfci.dashboard.result_history import TestHistory
from tfci.replay.why_reports import WhyReport


class Card(Struct, frozen=True, dict=True):
    failures: list[Failure]

    @property
    def state(self) -> FailureState:
        return self.failures[0].state

    @cached_property
    def cells(self) -> list[TestHistory]:
        every = (cell for failure in reversed(self.failures) for cell in failure.cells)
        return sorted({c.on.cell.name: c for c in every}.values(), key=lambda c: c.on.cell.order)

    @cached_property
    def reports(self) -> list[tuple[WhyReport, list[Failure]]]:
        """Each with the failures that it is about."""
        about: dict[str, tuple[WhyReport, list[Failure]]] = {}
        for each in self.failures:
            if each.report:
                about.setdefault(each.report.file_name, (each.report, []))[1].append(each)
        return [*about.values()]


def cards_of(failures: Sequence[Failure], branch: Branch) -> list[Card]:
    together: dict[object, list[Failure]] = {}
    for number, each in enumerate(failures):
        beginning = each.first and (branch.places[each.first.id], each.before is None)
        together.setdefault(beginning or number, []).append(each)
    # The one that passed most lately leaves the fewest changes to suspect.
    return [
        Card(sorted(group, key=lambda each: -branch.places[each.before.id] if each.before else 0))
        for group in together.values()
    ]
