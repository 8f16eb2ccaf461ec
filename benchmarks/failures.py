"""Measures how often the dashboard dates a regression rightly, in seeded simulations of a nightly.

Usage: PYTHONPATH=tests .venv/bin/python benchmarks/failures.py
"""

from support.histories import judge

HISTORIES = 1000
KINDS = ("regression", "regression in a flaky test", "failing flake", "passing test")
ANSWERS = ("right", "called flaky", "wrong")

if __name__ == "__main__":
    seen = judge(range(HISTORIES))
    print("| On the last night |", " | ".join(ANSWERS), "|")
    for kind in KINDS:
        print(f"| {kind} |", " | ".join(str(seen[kind, each]) for each in ANSWERS), "|")
