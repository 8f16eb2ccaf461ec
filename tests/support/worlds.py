"""Made-up worlds whose causes are known, for the search's tests and its benchmark."""

import random

from tfci.search.search import PATIENCE, Finding, Search
from tfci.source.history import History


def line_of(count):
    parents = {f"c{n}": [f"c{n - 1}"] for n in range(1, count + 1)}
    return History("c0", f"c{count}", parents, {}, ("c0",))


def number(state):
    return int(state.commit[1:])


def solve(history, factors, result_of, repeat=None):
    """The conclusion, and the states that were run."""
    tried = []

    def run(state):
        tried.append(state)
        result = result_of(state)
        return result if isinstance(result, str) else "bad" if result else "good"

    return Search(history, factors, run, repeat).conclude(PATIENCE), tried


def flaky_search(seed, good_rate, bad_rate, repeat):
    """Over 64 commits: whether it is right, wrong or gives no answer, and its number of trials."""
    dice, culprit = random.Random(seed), seed % 64 + 1

    def fails(state):
        return dice.random() < (bad_rate if number(state) >= culprit else good_rate)

    found, tried = solve(line_of(64), 0, fails, repeat)
    if not isinstance(found, Finding):
        return "none", len(tried)
    is_right = found.commits == (f"c{culprit}",) and good_rate != bad_rate
    return "right" if is_right else "wrong", len(tried)
