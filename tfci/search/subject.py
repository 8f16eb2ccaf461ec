"""What a search experiments on: two runs, or a job and two commits."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from tfci.inputs.factor import Factor
from tfci.model.plan import Plan
from tfci.model.record import Record
from tfci.replay.fit import MissingResource
from tfci.replay.original import Original
from tfci.search.search import State
from tfci.source.git import Repository
from tfci.source.history import History
from tfci.store.runs import Run
from tfci.util.errors import UsageError

Edit = Callable[[Plan], Plan]
# Runs a state. Its second argument has the last word on the Plan.
TrialRunner = Callable[[State, Edit], Run]
# The same for one fixed state, after an edit of its inputs, and with more folders of downloads.
EditedRunner = Callable[[Edit, Sequence[Path], Edit], Run]


class Subject(Struct, frozen=True, kw_only=True):
    key: str  # equal whenever the same search is asked for
    history: History
    clone: Repository | None  # it has the history
    run: TrialRunner
    factors: list[Factor] = []
    good: Original | None = None
    bad: Original | None = None
    lacks: tuple[MissingResource, ...] = ()
    # The searches among the parts of one factor of a failing state.
    within: "Callable[[State, int], Iterable[Subject]]" = lambda *_: ()

    def not_taken(self, state: State, record: Record) -> str | None:
        """An index only offers a version, and the job's other packages may rule it out."""
        for offers in filter(None, (self.factors[n].offers for n in sorted(state.factors))):
            name = offers[0].ecosystem, offers[0].name
            # pip also fetches a version that it then gives up for an older one.
            fetched = {each for each in record.packages if (each.ecosystem, each.name) == name}
            if fetched != {*offers}:
                return f"the job did not take {offers[-1].name} {offers[-1].version}"
        return None

    def headline(self, commit: str) -> str:
        options = ("--max-count=1", "--no-show-signature", "--format=%s (%an)")
        about = self.clone.git("log", *options, commit, "--", check=False) if self.clone else ""
        return f"{commit[:12]} {about}".strip()

    def describe(self, state: State) -> str:
        """Against the good end."""
        causes = [self.factors[number].cause for number in sorted(state.factors)]
        parts = [self.headline(state.commit)] if state.commit != self.history.good else []
        if len(causes) > 2:
            parts.append(f"{len(causes)} of the other {len(self.factors)} differences")
        else:
            parts += [each.label for each in causes]
        return " + ".join(parts)


def refuse_trial_without(lacks: Iterable[MissingResource]) -> None:
    """Its failure would be blamed on its commit."""
    for each in (each for each in lacks if each.needed):
        raise UsageError(each.text, "fetch that, and run this again.")
