"""What a search experiments on: two runs, or a job and two commits."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from tfci.inputs.factor import Factor
from tfci.model.plan import Plan
from tfci.replay.fit import MissingResource
from tfci.replay.original import Original
from tfci.search.search import State
from tfci.source.git import Repository
from tfci.source.history import History
from tfci.store.runs import Run
from tfci.util.errors import UsageError

# Runs a state. Its second argument has the last word on the Plan.
TrialRunner = Callable[[State, Callable[[Plan], Plan]], Run]


class Subject(Struct, frozen=True, kw_only=True):
    key: str  # equal whenever the same search is asked for
    history: History
    clone: Repository | None  # it has the history
    run: TrialRunner
    factors: list[Factor] = []
    good: Original | None = None
    bad: Original | None = None
    lacks: tuple[MissingResource, ...] = ()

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
