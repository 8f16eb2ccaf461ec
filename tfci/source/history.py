"""The commits between two others."""

from msgspec import Struct

from tfci.source.git import Repository
from tfci.source.packs import Parents
from tfci.util.errors import UsageError

MAX_COMMITS = 20_000


class History(Struct, frozen=True):
    good: str
    bad: str
    toward_bad: Parents = {}  # what only `bad` has, oldest first
    toward_good: Parents = {}
    bases: tuple[str, ...] = ()  # where they part; none if that is not known

    @property
    def commits(self) -> list[str]:
        return [*self.toward_good, *self.toward_bad]


def read_history(repository: Repository, good: str, bad: str) -> History:
    bases = tuple(repository.git("merge-base", "--all", good, bad, check=False).split())
    if not bases:
        return History(good, bad, {bad: [good]})
    sides = _only_in(repository, bad, good), _only_in(repository, good, bad)
    return History(good, bad, *sides, bases)


def _only_in(repository: Repository, tip: str, other: str) -> Parents:
    options = ("--parents", "--topo-order", "--reverse", f"--max-count={MAX_COMMITS + 1}")
    lines = repository.git("rev-list", *options, tip, f"^{other}", "--").splitlines()
    if len(lines) > MAX_COMMITS:
        raise UsageError(
            f"more than {MAX_COMMITS:,} commits lie between {other[:12]} and {tip[:12]}",
            "give a good and a bad commit that are closer together.",
        )
    return {commit: parents for commit, *parents in map(str.split, lines)}
