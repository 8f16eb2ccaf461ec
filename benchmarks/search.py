"""Measures how often a flake misleads the search, in seeded simulations of 64 commits.

Usage: PYTHONPATH=tests .venv/bin/python benchmarks/search.py
"""

from collections import Counter
from statistics import median

from support.worlds import flaky_search

WORLDS = 1000
REPEATS = (None, 3, 5)
RATES = ((0, 1), (0, 0.9), (0, 0.5), (0, 0.2), (0.3, 1), (0.1, 0.1), (0.5, 0.5))


def cell(good_rate: float, bad_rate: float, repeat: int | None) -> str:
    searches = [flaky_search(seed, good_rate, bad_rate, repeat) for seed in range(WORLDS)]
    seen = Counter(answer for answer, _ in searches)
    trials = median(trials for _, trials in searches)
    return f"{seen['right']} / {seen['wrong']} / {trials:.0f}"


if __name__ == "__main__":
    print("Failing before and after | right / wrong / median trials, for --repeat", REPEATS)
    for good, bad in RATES:
        cells = " | ".join(cell(good, bad, repeat) for repeat in REPEATS)
        print(f"| {good:.0%}, {bad:.0%} | {cells} |")
